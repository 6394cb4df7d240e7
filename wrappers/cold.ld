/* Gathers the code that only the reporting rank runs, and the handlers, of which a program runs few.
 * The kernel maps code 64 KiB at a time, so code that lay between the rest would count towards the
 * memory of every rank. */
SECTIONS {
    .text.seldom : {
        /* The first pattern that fits wins. These every rank runs, so they stay beside the rest. */
        *(.text.*chrono*format* .text.*7publish6system* .text.*insert*12put_in_order* .text.*btree*7symbols6Module*)
        *(.text.*postcard*7symbols6Module* .text.*drop_in_place*7publish11Destination* .text._RNC*12put_in_order*)
        *(.text.*sort*4path7PathBuf* .text.*7publish5shown* .text.*6format7visible* .text.*do_reserve_and_handle*)
        *(.text.*btree*7binding5Bench*)

        *(.text.MPI_* .text.PMPI_* .text.*chrono*tz_info*)
        *(.text.*7mpiprof6report* .text.*7mpiprof8analysis* .text.*4live7symbols6Module* .text.*12functions_at*)
        *(.text.*maud* .text.*serde_json* .text.*textwrap* .text.*sha2* .text.*base64*)
        *(.text.*addr2line* .text.*demangle* .text.*object*read* .text.*backtrace*)
        *(.text.*gimli*read*dwarf* .text.*gimli*read*unit* .text.*gimli*read*line* .text.*gimli*read*abbrev*)
        *(.text.*gimli*read*lists* .text.*miniz_oxide* .text.*zlib* .text.*ruzstd* .text.*flate2*)
        *(.text.*sort*drift* .text.*quicksort* .text.*heapsort* .text.*ipnsort* .text.*small_sort* .text.*sort*merge*)
        *(.text.*sort*pivot* .text.*sort?_stable* .text.*Debug* .text.*flt2dec* .text.*dec2flt* .text.*fmt*float*)
        *(.text.*7mpiprof7publish* .text.*7profile5merge6Merger* .text.*hdrhistogram* .text.*9leftovers8assemble*)
        *(.text.*6mpi_io* .text.*3mpi5spawn* .text.*5files4hdf5* .text.*5files3aio* .text.*10completion*)
        *(.text.*5shims*general_* .text.*5shims*handle_*)
    }
}
INSERT AFTER .text;
