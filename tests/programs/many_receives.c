/* Completes 33, then 1000, then 40 receives at once: more than a wait keeps on its stack, then more than it has
 * had room for, then fewer. Receive `i` of `n` gets `n + i` bytes, and two call sites take turns at posting them.
 * All is done twice, without statuses and with them. Two ranks.
 *
 * The arguments are the function that completes them, and "single" or "multiple" for the thread level. */
#include "completion.h"

enum { MOST = 1000, ROOM = 2 * MOST };
static char data[MOST][ROOM];
static MPI_Request requests[MOST];
static MPI_Status statuses[MOST];

static __attribute__((noinline)) void post_even(int i, int size) {
    CALL('p', 0, size, MPI_Irecv, data[i], ROOM, MPI_BYTE, 1, i, WORLD, &requests[i]);
}

static __attribute__((noinline)) void post_odd(int i, int size) {
    CALL('p', 0, size, MPI_Irecv, data[i], ROOM, MPI_BYTE, 1, i, WORLD, &requests[i]);
}

static void transfer(int form, int count, MPI_Status *wanted) {
    for (int i = 0; rank == 0 && i < count; i++) (i % 2 ? post_odd : post_even)(i, count + i);
    barrier();
    if (rank == 0) complete(form, 'w', count, requests, wanted);
    /* They arrive in another order than they were posted in. 7 divides no count. */
    for (int sent = 0; rank == 1 && sent < count; sent++) {
        int i = 7 * (count - sent) % count;
        CALL('p', count + i, 0, MPI_Send, data[i], count + i, MPI_BYTE, 0, i, WORLD);
    }
    for (int i = 0, size; rank == 0 && form == WAITALL && wanted == statuses && i < count; i++)
        CHECK(MPI_Get_count(&statuses[i], MPI_BYTE, &size) == MPI_SUCCESS && size == count + i);
}

int main(int argc, char **argv) {
    const char *forms[COMPLETION_FORMS] = {"Wait", "Waitall", "Waitany", "Waitsome",
                                           "Test", "Testall", "Testany", "Testsome"};
    int form = 0, counts[] = {33, MOST, 40};
    CHECK(argc == 3);
    while (strcmp(forms[form], argv[1])) CHECK(++form < COMPLETION_FORMS);
    begin_with(strcmp(argv[2], "multiple") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE);
    for (int i = 0; i < LENGTH(counts); i++) transfer(form, counts[i], MPI_STATUSES_IGNORE);
    for (int i = 0; i < LENGTH(counts); i++) transfer(form, counts[i], statuses);
    return end();
}
