/* Every variant of the stdio calls. One rank, whose standard input and output are files. Built with -O0 and
 * -fno-builtin, so that each call is made as it is written. `c23_scanf.c` must be preloaded. */
#include <dlfcn.h>
#include <stdarg.h>

#include "tally.h"

/* What fortified programs call. */
int __fprintf_chk(FILE *, int, const char *, ...), __vfprintf_chk(FILE *, int, const char *, va_list);
int __printf_chk(int, const char *, ...), __vprintf_chk(int, const char *, va_list);
size_t __fread_chk(void *, size_t, size_t, size_t, FILE *),
    __fread_unlocked_chk(void *, size_t, size_t, size_t, FILE *);
char *__fgets_chk(char *, size_t, int, FILE *), *__fgets_unlocked_chk(char *, size_t, int, FILE *);
/* The headers turn fscanf into __isoc99_fscanf or __isoc23_fscanf. */
int original_fscanf(FILE *, const char *, ...) __asm__("fscanf");

static char data[100000];
static FILE *stream;

#define WRITES(function, size, condition) IO(function, size, 0, condition)
#define READS(function, size, condition) IO(function, 0, size, condition)
#define DOES(function, condition) IO(function, 0, 0, condition)

/* Scans one item with the C23 form of a function, and checks that the call got to that form. */
static int *c23_scans;
#define IN_C23(function, ...) \
    (*c23_scans = 0, ((typeof(function) *)dlsym(RTLD_DEFAULT, "__isoc23_" #function))(__VA_ARGS__) == 1 && *c23_scans == 1)

enum { VFPRINTF, VFPRINTF_CHK, VPRINTF, VPRINTF_CHK, VFSCANF };
static int with_list(int function, const char *format, ...) {
    va_list list;
    va_start(list, format);
    int result = function == VFPRINTF       ? vfprintf(stream, format, list)
                 : function == VFPRINTF_CHK ? __vfprintf_chk(stream, 1, format, list)
                 : function == VPRINTF      ? vprintf(format, list)
                 : function == VPRINTF_CHK  ? __vprintf_chk(1, format, list)
                                            : vfscanf(stream, format, list);
    va_end(list);
    return result;
}

static void binary(void) {
    fpos_t start;
    DOES("fopen", (stream = fopen("binary", "w+")));
    CHECK(fgetpos(stream, &start) == 0);
    WRITES("fwrite", 7 * 10001, fwrite(data, 7, 10001, stream) == 10001);
    WRITES("fwrite", 3 * 101, fwrite_unlocked(data, 3, 101, stream) == 101);
    DOES("fflush", fflush(stream) == 0), DOES("fflush", fflush_unlocked(stream) == 0);
    DOES("fseek", fseek(stream, 1, SEEK_SET) == 0), DOES("fseek", fseeko(stream, 2, SEEK_SET) == 0);
    DOES("fseek", fseeko64(stream, 3, SEEK_SET) == 0), DOES("fseek", fsetpos(stream, &start) == 0);
    DOES("fseek", (rewind(stream), 1));
    READS("fread", 5 * 1009, fread(data, 5, 1009, stream) == 1009);
    READS("fread", 2 * 1013, fread_unlocked(data, 2, 1013, stream) == 1013);
    READS("fread", 1019, __fread_chk(data, sizeof data, 1, 1019, stream) == 1019);
    READS("fread", 1021, __fread_unlocked_chk(data, sizeof data, 1, 1021, stream) == 1021);
    DOES("fseek", fseek(stream, -17, SEEK_END) == 0);
    READS("fread", 17, fread(data, 1, 1000, stream) == 17);
    DOES("fseek", fseek(stream, -24, SEEK_END) == 0);
    READS("fread", 24, fread(data, 8, 1000, stream) == 3);
    DOES("fclose", fclose(stream) == 0);
}

static void write_text(void) {
    DOES("fopen", (stream = fopen64("text", "w")));
    WRITES("fputc", 1, fputc('a', stream) == 'a'), WRITES("fputc", 1, putc('b', stream) == 'b');
    WRITES("fputc", 1, fputc_unlocked('c', stream) == 'c'), WRITES("fputc", 1, putc_unlocked('d', stream) == 'd');
    for (int i = 0; i < 3; i++) {
        WRITES("fputs", 7, fputs("a line\n", stream) >= 0);
        WRITES("fputs", 7, fputs_unlocked("a line\n", stream) >= 0);
    }
    WRITES("fprintf", 11, fprintf(stream, "%11d", 1) == 11);
    WRITES("fprintf", 13, __fprintf_chk(stream, 1, "%13d", 2) == 13);
    WRITES("fprintf", 17, with_list(VFPRINTF, "%17d", 3) == 17);
    WRITES("fprintf", 19, with_list(VFPRINTF_CHK, "%19d", 4) == 19);
}

static void read_text(void) {
    char *line = NULL;
    size_t room = 0;
    int number;
    DOES("fopen", (stream = freopen("text", "r", stream)));
    READS("fgetc", 1, fgetc(stream) == 'a'), READS("fgetc", 1, getc(stream) == 'b');
    READS("fgetc", 1, fgetc_unlocked(stream) == 'c'), READS("fgetc", 1, getc_unlocked(stream) == 'd');
    READS("fgets", 7, fgets(data, 99, stream)), READS("fgets", 7, fgets_unlocked(data, 99, stream));
    READS("fgets", 7, __fgets_chk(data, 99, 99, stream)), READS("fgets", 7, __fgets_unlocked_chk(data, 99, 99, stream));
    READS("fgets", 7, getline(&line, &room, stream) == 7), READS("fgets", 7, getdelim(&line, &room, '\n', stream) == 7);
    READS("fscanf", 11, fscanf(stream, "%d", &number) == 1 && number == 1);
    READS("fscanf", 13, original_fscanf(stream, "%d", &number) == 1 && number == 2);
    READS("fscanf", 17, with_list(VFSCANF, "%d", &number) == 1 && number == 3);
    READS("fscanf", 19, IN_C23(fscanf, stream, "%d", &number) && number == 4);
    READS("fgetc", 0, fgetc(stream) == EOF), READS("fgets", 0, !fgets(data, 99, stream));
    READS("fgets", 0, getline(&line, &room, stream) == -1), READS("fscanf", 0, fscanf(stream, "%d", &number) == EOF);
    WRITES("fwrite", 0, fwrite(data, 1, 10, stream) == 0), WRITES("fprintf", 0, fprintf(stream, "%d", 1) < 0);
    DOES("fclose", fclose(stream) == 0);
    DOES("fopen", !fopen("missing", "r"));
}

static void standard_streams(void) {
    int number;
    WRITES("fprintf", 101, printf("%101d", 1) == 101), WRITES("fprintf", 103, __printf_chk(1, "%103d", 1) == 103);
    WRITES("fprintf", 107, with_list(VPRINTF, "%107d", 1) == 107);
    WRITES("fprintf", 109, with_list(VPRINTF_CHK, "%109d", 1) == 109);
    WRITES("fputs", 5, puts("four") >= 0);
    WRITES("fputc", 1, putchar('x') == 'x'), WRITES("fputc", 1, putchar_unlocked('y') == 'y');
    READS("fgetc", 1, getchar() == '1'), READS("fscanf", 4, scanf("%d", &number) == 1 && number == 2345);
    READS("fscanf", 3, IN_C23(scanf, "%d", &number) && number == 67);
}

static void not_files(void) {
    FILE *others[] = {fmemopen(data, 100, "w"), fopen("/dev/null", "w")};
    for (int i = 0; i < LENGTH(others); i++) CHECK(fprintf(others[i], "%d", 10) == 2 && fclose(others[i]) == 0);
}

int main(void) {
    begin();
    CHECK((c23_scans = dlsym(RTLD_DEFAULT, "c23_scans")));
    binary(), write_text(), read_text(), standard_streams(), not_files();
    return end();
}
