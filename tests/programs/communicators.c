/* Every way to make a communicator from another, on two ranks. What the library does to agree on it is
 * not the program's traffic. */
#include "tally.h"

static MPI_Comm made;
#define MAKE(function, ...) (CALL('m', 0, 0, function, __VA_ARGS__, &made), CALL('m', 0, 0, MPI_Comm_free, &made))

int main(void) {
    MPI_Comm grid, inter;
    MPI_Group everyone;
    MPI_Request request;
    begin();
    int peer = 1 - rank, one = 1;
    MPI_Comm_group(WORLD, &everyone);
    MAKE(MPI_Comm_dup, WORLD);
    MAKE(MPI_Comm_dup_with_info, WORLD, MPI_INFO_NULL);
    MAKE(MPI_Comm_split, WORLD, rank, 0);
    MAKE(MPI_Comm_split_type, WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
    MAKE(MPI_Comm_create, WORLD, everyone);
    MAKE(MPI_Comm_create_group, WORLD, everyone, 0);
    MAKE(MPI_Dist_graph_create, WORLD, 1, &rank, &one, &peer, &one, MPI_INFO_NULL, 0);
    CALL('m', 0, 0, MPI_Cart_create, WORLD, 2, (int[]){2, 1}, (int[]){0, 0}, 0, &grid);
    MAKE(MPI_Cart_sub, grid, (int[]){1, 0});
    CALL('m', 0, 0, MPI_Intercomm_create, MPI_COMM_SELF, 0, WORLD, peer, 0, &inter);
    MAKE(MPI_Intercomm_merge, inter, rank);
    CALL('m', 0, 0, MPI_Comm_idup, WORLD, &made, &request);
    wait_for(&request, 'w');
    CALL('c', 0, 0, MPI_Barrier, made);
    CALL('m', 0, 0, MPI_Comm_disconnect, &made);
    CALL('m', 0, 0, MPI_Comm_free, &inter);
    CALL('m', 0, 0, MPI_Comm_free, &grid);
    return end();
}
