// Reaches files in roundabout ways. Each file gets a number of bytes of its own. One rank.
#include <fstream>
#include <string>

#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

static char data[100000];

static int create(const char *path, int flags = 0) { return open(path, O_RDWR | O_CREAT | flags, 0644); }

static void fill(int file, long size) {
    if (write(file, data, size) != size) _exit(1);
}

int main() {
    MPI_Init(nullptr, nullptr);
    std::ofstream("stream").write(data, 50000) << std::string(21, 'x');
    std::ifstream("stream").read(data, sizeof data);

    int original = create("duplicated");
    int copies[] = {dup(original), fcntl(original, F_DUPFD, 100), fcntl(original, F_DUPFD_CLOEXEC, 200)};
    close(original);
    for (int copy : copies) fill(copy, 1001);

    int replaced = create("replaced"), replacement = create("replacement");
    fill(replaced, 2003);
    fill(dup2(replacement, replaced), 2011);
    fill(dup3(replacement, copies[0], O_CLOEXEC), 2011);

    char name[] = "temporaryXXXXXX";
    fill(mkstemp(name), 3001);

    int folder = open("folder", O_RDONLY | O_DIRECTORY);
    fill(openat(folder, "inside", O_WRONLY | O_CREAT, 0644), 4001);

    fill(create("appended", O_APPEND), 5003);
    fill(create("appended", O_APPEND), 5003);

    if (symlink("target", "link") != 0) return 1;
    fill(create("link"), 6007);

    int renamed = create("renamed"), deleted = create("deleted");
    rename("renamed", "new name");
    unlink("deleted");
    fill(renamed, 7001);
    fill(deleted, 8009);
    return MPI_Finalize();
}
