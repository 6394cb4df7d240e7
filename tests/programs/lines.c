/* Each call that counts is marked with the function that holds it. An argument is a command to run first. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int failures;

static inline __attribute__((always_inline)) void inlined(int *value) {
    failures += MPI_Bcast(value, 1, MPI_INT, 0, MPI_COMM_WORLD); /* @ MPI_Bcast in inlined */
}

__attribute__((noipa)) static void layer(int room) {
    volatile char variable[room];
    variable[0] = MPI_Barrier(MPI_COMM_WORLD); /* @ MPI_Barrier in layer */
    failures += variable[0];
}

__attribute__((noipa)) static void solver(void) {
    layer(100); /* @ solver */
    failures += 0 * getpid();
}

int main(int count, char **arguments) {
    int value = 0, sum;
    MPI_Init(NULL, NULL); /* @ MPI_Init in main */
    if (count > 1) failures += system(arguments[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* @ MPI_Allreduce in main */
    }
    MPI_Allreduce(&sum, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD); /* @ MPI_Allreduce in main */
    inlined(&value);
    inlined(&sum);
    solver(); /* @ main to solver */
    layer(1000); /* @ main to layer */
    FILE *log = fopen("log", "w"); /* @ fopen in main */
    fprintf(log, "%d %d\n", value, sum); /* @ fprintf in main */
    failures += write(fileno(log), "abc", 3) != 3; /* @ write in main */
    fclose(log); /* @ fclose in main */
    MPI_Finalize();
    return failures;
}
