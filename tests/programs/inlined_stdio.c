/* Writes and reads 10001 characters, most of them by `putc_unlocked` and `getc_unlocked`, which -O2 turns into
 * uses of the stream's buffer. Each counts as the call that it stands for. One rank. */
#include "tally.h"

#ifndef __USE_EXTERN_INLINES
#error "nothing is inlined"
#endif

enum { SIZE = 10001 };
static char text[SIZE], found[SIZE];
static FILE *stream;
static int at;

static void put_until(int end) {
    for (; at < end; at++) IO("fputc", 1, 0, putc_unlocked(text[at], stream) == text[at]);
}

static void get_until(int end) {
    for (; at < end; at++) IO("fgetc", 0, 1, getc_unlocked(stream) == text[at]);
}

/* What is put back has been counted, so reading it again is a call that moves nothing. */
static void get_again(int character) {
    CHECK(ungetc(character, stream) == character);
    IO("fgetc", 0, 0, getc_unlocked(stream) == character);
}

static void seek(int offset) { IO("fseek", 0, 0, fseek(stream, at = offset, SEEK_SET) == 0); }

static void write_all(void) {
    put_until(101);
    IO("fwrite", 203, 0, fwrite(text + at, 1, 203, stream) == 203), at += 203;
    put_until(1009);
    IO("fflush", 0, 0, fflush(stream) == 0);
    put_until(1013);
    IO("fputc", 1, 0, fputc(text[at], stream) == text[at]), at++;
    put_until(SIZE);
}

static void read_all(void) {
    seek(7001), get_until(SIZE);
    IO("fgetc", 0, 0, getc_unlocked(stream) == EOF);
    seek(0), get_until(101);
    IO("fread", 0, 203, fread(found, 1, 203, stream) == 203 && !memcmp(found, text + at, 203)), at += 203;
    get_until(1009), get_again(text[at - 1]);
    /* Another character than was read goes to a second buffer. */
    get_until(2003), get_again('?');
    get_until(3001);
    IO("fgetc", 0, 1, fgetc(stream) == text[at]), at++;
    get_until(7001);
}

int main(void) {
    for (int i = 0; i < SIZE; i++) text[i] = 'a' + i % 23;
    begin();
    IO("fopen", 0, 0, (stream = fopen("text", "w+")));
    write_all(), read_all();
    IO("fclose", 0, 0, fclose(stream) == 0);

    /* No call on this stream follows its characters before the run ends. */
    IO("fopen", 0, 0, (stream = fopen("left_open", "w")));
    at = 0, put_until(307);
    return end();
}
