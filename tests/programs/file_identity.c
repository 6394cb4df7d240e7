/* Ways to lose track of which file a call is for, and at which offset. Each size tells its case. */
#include "tally.h"
#include <sys/syscall.h>

static char data[4096];

static void put(int file, int size) { CHECK(write(file, data, size) == size); }

static void fill(const char *path, int size) {
    int file = open(path, O_WRONLY | O_CREAT, 0644);
    put(file, size);
    close(file);
}

static void offsets(void) {
    int file = open("append", O_WRONLY | O_CREAT | O_APPEND, 0644);
    put(file, 101);
    lseek(file, 0, SEEK_SET);
    put(file, 101);
    CHECK(pwrite(file, data, 101, 0) == 101); /* Linux appends even this. */

    file = creat("twins", 0644);
    int twin = dup(file);
    put(file, 103), put(twin, 103), put(file, 103);
    lseek(twin, 1000, SEEK_SET);
    put(file, 103);
    dup2(creat("replaced", 0644), twin);
    put(twin, 107);
}

static void links(void) {
    fill("target", 201);
    CHECK(symlink("target", "link") == 0);
    fill("link", 201);

    /* The second file takes the first one's inode, on most file systems. */
    CHECK(symlink("first", "latest") == 0);
    fill("latest", 203);
    CHECK(symlink("second", "next") == 0 && rename("next", "latest") == 0 && unlink("first") == 0);
    fill("latest", 205);

    CHECK(mkdir("one", 0755) == 0 && mkdir("two", 0755) == 0);
    CHECK(symlink("one", "current") == 0 && symlink("two", "next") == 0);
    fill("current/step", 207);
    CHECK(rename("next", "current") == 0 && unlink("one/step") == 0);
    fill("current/step", 209);
}

/* Raw calls stand for another process, whose changes the profiler cannot see. */
static void unseen_changes(void) {
    for (int i = 0; i < 3; i++) fill("swapped", 211);
    CHECK(syscall(SYS_unlinkat, AT_FDCWD, "swapped", 0) == 0 && symlink("other", "swapped") == 0);
    for (int i = 0; i < 3; i++) fill("swapped", 213);
    CHECK(syscall(SYS_unlinkat, AT_FDCWD, "swapped", 0) == 0 && symlink("/dev/null", "swapped") == 0);
    fill("swapped", 215);
}

static void renames(void) {
    int file = creat("before", 0644);
    CHECK(rename("before", "after") == 0);
    put(file, 301);
    fill("after", 303);

    file = creat("deleted", 0644);
    CHECK(unlink("deleted") == 0);
    put(file, 305);
    close(file);
    fill("successor", 307);
}

static void folders(void) {
    fill("same", 401);
    int top = open(".", O_RDONLY);
    CHECK(chdir("one") == 0);
    fill("same", 403);
    put(openat(top, "two/same", O_WRONLY | O_CREAT, 0644), 405);
    CHECK(fchdir(top) == 0);
    fill("./two/../same", 401);
}

/* Each argument is one more file, of 501 bytes. */
int main(int count, char **names) {
    int early = creat("early", 0644), gone = creat("gone", 0644);
    put(early, 7);
    unlink("gone");
    begin();
    put(early, 11), put(early, 11), put(gone, 13);
    offsets(), links(), unseen_changes(), renames(), folders();
    for (int i = 1; i < count; i++) fill(names[i], 501);
    return MPI_Finalize();
}
