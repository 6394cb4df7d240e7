/* Gathers the code that only the reporting rank runs. The kernel maps code 64 KiB at a time, so code
 * that lay between the rest would count towards the memory of every rank. */
SECTIONS {
    .text.reporting : {
        *(.text.*7mpiprof6report* .text.*7mpiprof8analysis* .text.*4maud* .text.*10serde_json*)
        *(.text.*9addr2line* .text.*12cpp_demangle* .text.*14rustc_demangle* .text.*6object4read*)
        *(.text.*12backtrace_rs* .text.*11miniz_oxide* .text.*6ruzstd* .text.*6flate2* .text.*8textwrap*)
    }
}
INSERT AFTER .text;
