/* Child processes write, close and replace their parent's descriptor, and exit in every way. One rank. */
#include <spawn.h>
#include <sys/wait.h>

#include "tally.h"

static void reap(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void) {
    static char data[1000];
    static int file, null;
    pid_t child;
    begin();
    file = create("data");
    null = open("/dev/null", O_WRONLY);
    write_zeros(file, 10001);

    if ((child = fork()) == 0) exit(write(file, data, 501) != 501 || close(open("child", O_CREAT, 0644)));
    reap(child);
    write_zeros(file, 10003);

    if ((child = vfork()) == 0) _exit(write(file, data, 503) != 503 || close(file));
    reap(child);
    write_zeros(file, 10007);

    if ((child = vfork()) == 0) dup2(null, file), execlp("true", "true", NULL), _exit(1);
    reap(child);
    write_zeros(file, 10009);

    CHECK(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    reap(child);
    CHECK(system("echo text >by_system") == 0);
    FILE *output = popen("cat by_system", "r");
    CHECK(fgets(data, sizeof data, output) && !strcmp(data, "text\n") && pclose(output) == 0);
    write_zeros(file, 10037);
    return end();
}
