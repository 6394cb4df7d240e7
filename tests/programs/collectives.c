/* Every collective on three ranks, in the form that the argument names: blocking, nonblocking or persistent.
 * Arguments that the standard says are ignored hold garbage. */
#include "tally.h"

enum { P = 3, N = 1001, INT = sizeof(int), B = N * INT };
static int out[8 * N], in[8 * N];
static char form;
static MPI_Request request;

#ifdef HAS_MPI_4
#define PERSISTENT(name, sent, received, ...)                                                                  \
    (CALL_SIZED('c', 2 * (sent), 2 * (received), MPI_##name##_init, __VA_ARGS__, MPI_INFO_NULL, &request), \
     start_twice())
static void start_twice(void) {
    for (int round = 0; round < 2; round++) CALL('p', 0, 0, MPI_Start, &request), wait_for(&request, 'w');
    MPI_Request_free(&request);
}
#else
#define PERSISTENT(...) abort()
#endif

#define COLLECTIVE(Name, name, sent, received, ...)                                                          \
    (form == 'b'   ? CALL_SIZED('c', sent, received, MPI_##Name, __VA_ARGS__)                                \
     : form == 'n' ? (CALL_SIZED('c', sent, received, MPI_I##name, __VA_ARGS__, &request), wait_for(&request, 'w')) \
                   : PERSISTENT(Name, sent, received, __VA_ARGS__))

/* MPICH before 5 cannot start a persistent scatter on three ranks. */
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION < 50000000
#define SCATTER(...) (form == 'p' ? (void)0 : COLLECTIVE(Scatter, scatter, __VA_ARGS__))
#else
#define SCATTER(...) COLLECTIVE(Scatter, scatter, __VA_ARGS__)
#endif

#define NO_TYPE MPI_DATATYPE_NULL
#define GARBAGE ((void *)8)
#define IF(condition, bytes) ((condition) ? (bytes) : 0)

/* Rank r has 100 (r + 1) + 1 ints in the v forms. */
static const Count counts[P] = {101, 201, 301};
static const Displacement places[] = {0, N, 2 * N, 3 * N}, byte_places[] = {0, B, 2 * B, 3 * B};
static const MPI_Aint wide_places[] = {0, B, 2 * B, 3 * B};
enum { ALL = 603 * INT };

static void barriers(MPI_Comm comm) {
    if (form == 'b') CALL('c', 0, 0, MPI_Barrier, comm);
    if (form == 'n') CALL('c', 0, 0, MPI_Ibarrier, comm, &request), wait_for(&request, 'w');
#ifdef HAS_MPI_4
    if (form == 'p') CALL('c', 0, 0, MPI_Barrier_init, comm, MPI_INFO_NULL, &request), start_twice();
#endif
}

static void rooted(int in_place) {
    int root = in_place ? 0 : 1; /* MPICH 4.0 crashes in place at any other root. */
    int mine = counts[rank] * INT;
    if (rank != root) {
        COLLECTIVE(Bcast, bcast, 0, B, in, N, MPI_INT, root, WORLD);
        COLLECTIVE(Reduce, reduce, B, 0, out, NULL, N, MPI_INT, MPI_SUM, root, WORLD);
        COLLECTIVE(Gather, gather, B, 0, out, N, MPI_INT, NULL, 12345, NO_TYPE, root, WORLD);
        SCATTER(0, B, NULL, 12345, NO_TYPE, in, N, MPI_INT, root, WORLD);
        COLLECTIVE(Gatherv, gatherv, mine, 0, out, counts[rank], MPI_INT, NULL, GARBAGE, GARBAGE, NO_TYPE, root, WORLD);
        COLLECTIVE(Scatterv, scatterv, 0, mine, NULL, GARBAGE, GARBAGE, NO_TYPE, in, counts[rank], MPI_INT, root,
                   WORLD);
        return;
    }
    void *own = in_place ? MPI_IN_PLACE : in + 4 * N;
    MPI_Datatype type = in_place ? NO_TYPE : MPI_INT;
    Count n = in_place ? 0 : N, v = in_place ? 0 : counts[rank];
    COLLECTIVE(Bcast, bcast, B, 0, out, N, MPI_INT, root, WORLD);
    COLLECTIVE(Reduce, reduce, B, B, own, in, N, MPI_INT, MPI_SUM, root, WORLD);
    COLLECTIVE(Gather, gather, B, P * B, own, n, type, in, N, MPI_INT, root, WORLD);
    SCATTER(P * B, B, out, N, MPI_INT, own, n, type, root, WORLD);
    COLLECTIVE(Gatherv, gatherv, mine, ALL, own, v, type, in, counts, places, MPI_INT, root, WORLD);
    COLLECTIVE(Scatterv, scatterv, ALL, mine, out, counts, places, MPI_INT, own, v, type, root, WORLD);
}

static void unrooted(int in_place) {
    void *own = in_place ? MPI_IN_PLACE : out;
    MPI_Datatype type = in_place ? NO_TYPE : MPI_INT;
    Count n = in_place ? 0 : N, v = in_place ? 0 : counts[rank];
    int mine = counts[rank] * INT;
    COLLECTIVE(Allreduce, allreduce, B, B, own, in, N, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Scan, scan, B, B, own, in, N, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Exscan, exscan, B, IF(rank > 0, B), own, in, N, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, P * B, B, own, in, N, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Reduce_scatter, reduce_scatter, ALL, mine, own, in, counts, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Allgather, allgather, B, P * B, own, n, type, in, N, MPI_INT, WORLD);
    COLLECTIVE(Allgatherv, allgatherv, mine, ALL, own, v, type, in, counts, places, MPI_INT, WORLD);
    COLLECTIVE(Alltoall, alltoall, P * B, P * B, own, n, type, in, N, MPI_INT, WORLD);
}

static void uneven_exchanges(void) {
    Count own[P], pairwise[P], sparse[P];
    MPI_Datatype ints[P], by_peer[P], by_rank[P], sparse_types[P], kinds[] = {MPI_BYTE, MPI_SHORT, MPI_INT};
    int mine = counts[rank], pairs = 0;
    for (int peer = 0; peer < P; peer++) {
        own[peer] = mine;
        pairs += INT * (pairwise[peer] = 11 + rank + peer);
        ints[peer] = MPI_INT, by_peer[peer] = kinds[peer], by_rank[peer] = kinds[rank];
        sparse[peer] = IF(peer != rank, N);
        sparse_types[peer] = peer != rank ? MPI_INT : NO_TYPE;
    }
    COLLECTIVE(Alltoallv, alltoallv, ALL, P * mine * INT, out, counts, places, MPI_INT, in, own, places, MPI_INT,
               WORLD);
    COLLECTIVE(Alltoallv, alltoallv, pairs, pairs, MPI_IN_PLACE, NULL, NULL, NO_TYPE, in, pairwise, places, MPI_INT,
               WORLD);
    COLLECTIVE(Alltoallw, alltoallw, 101 + 2 * 201 + 4 * 301, P * (mine << rank), out, counts, byte_places, by_peer,
               in, own, byte_places, by_rank, WORLD);
    if (form != 'b') return; /* The libraries' own nonblocking forms trip over these. */
    CALL_SIZED('c', pairs, pairs, MPI_Alltoallw, MPI_IN_PLACE, NULL, NULL, NULL, in, pairwise, byte_places, ints,
               WORLD);
#ifdef OPEN_MPI /* It refuses null types, even with no elements. */
    sparse_types[rank] = MPI_INT;
#endif
    CALL_SIZED('c', 2 * B, 2 * B, MPI_Alltoallw, out, sparse, byte_places, sparse_types, in, sparse, byte_places,
               sparse_types, WORLD);
}

/* Ranks 0 and 1 face rank 2. Rank 0 is the root. */
static void between_groups(void) {
    MPI_Comm half, inter;
    int far = rank == 2, remote = far ? 2 : 1, is_root = rank == 0;
    int root = far ? 0 : is_root ? MPI_ROOT : MPI_PROC_NULL;
    CALL('m', 0, 0, MPI_Comm_split, WORLD, far, 0, &half);
    CALL('m', 0, 0, MPI_Intercomm_create, half, 0, WORLD, far ? 0 : 2, 0, &inter);
    barriers(inter);
    COLLECTIVE(Bcast, bcast, IF(is_root, B), IF(far, B), in, N, MPI_INT, root, inter);
    COLLECTIVE(Reduce, reduce, IF(far, B), IF(is_root, B), out, in, N, MPI_INT, MPI_SUM, root, inter);
    COLLECTIVE(Gather, gather, IF(far, B), IF(is_root, B), out, N, MPI_INT, in, N, MPI_INT, root, inter);
    SCATTER(IF(is_root, B), IF(far, B), out, N, MPI_INT, in, N, MPI_INT, root, inter);
    COLLECTIVE(Gatherv, gatherv, IF(far, 404), IF(is_root, 404), out, 101, MPI_INT, in, counts, places, MPI_INT, root,
               inter);
    COLLECTIVE(Scatterv, scatterv, IF(is_root, 404), IF(far, 404), out, counts, places, MPI_INT, in, 101, MPI_INT,
               root, inter);
    /* Now rank 2 is the root, and faces two. */
    root = far ? MPI_ROOT : 0;
    COLLECTIVE(Gather, gather, IF(!far, B), IF(far, 2 * B), out, N, MPI_INT, in, N, MPI_INT, root, inter);
    SCATTER(IF(far, 2 * B), IF(!far, B), out, N, MPI_INT, in, N, MPI_INT, root, inter);
    COLLECTIVE(Allreduce, allreduce, B, B, out, in, N, MPI_INT, MPI_SUM, inter);
    COLLECTIVE(Allgather, allgather, B, remote * B, out, N, MPI_INT, in, N, MPI_INT, inter);
    COLLECTIVE(Alltoall, alltoall, remote * B, remote * B, out, N, MPI_INT, in, N, MPI_INT, inter);
    COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, 2 * B, remote * B, out, in, remote * N, MPI_INT, MPI_SUM,
               inter);
    CALL('m', 0, 0, MPI_Comm_free, &inter);
    CALL('m', 0, 0, MPI_Comm_free, &half);
}

/* The degrees count real neighbours only. */
static void neighbours(MPI_Comm comm, int sends_to, int receives_from) {
    const Count each[] = {N, N};
    const MPI_Datatype shorts[] = {MPI_SHORT, MPI_SHORT};
    int sent = sends_to * B, received = receives_from * B;
    COLLECTIVE(Neighbor_allgather, neighbor_allgather, B, received, out, N, MPI_INT, in, N, MPI_INT, comm);
    COLLECTIVE(Neighbor_allgatherv, neighbor_allgatherv, B, received, out, N, MPI_INT, in, each, places, MPI_INT, comm);
    COLLECTIVE(Neighbor_alltoall, neighbor_alltoall, sent, received, out, N, MPI_INT, in, N, MPI_INT, comm);
    COLLECTIVE(Neighbor_alltoallv, neighbor_alltoallv, sent, received, out, each, places, MPI_INT, in, each, places,
               MPI_INT, comm);
    COLLECTIVE(Neighbor_alltoallw, neighbor_alltoallw, sent / 2, received / 2, out, each, wide_places, shorts, in,
               each, wide_places, shorts, comm);
    CALL('m', 0, 0, MPI_Comm_free, &comm);
}

static void topologies(void) {
    MPI_Comm comm;
    int degree = rank == 1 ? 2 : 1;
    /* A line, whose ends have MPI_PROC_NULL for a neighbour; then the same as a graph. */
    CALL('m', 0, 0, MPI_Cart_create, WORLD, 1, (int[]){P}, (int[]){0}, 0, &comm);
    neighbours(comm, degree, degree);
    CALL('m', 0, 0, MPI_Graph_create, WORLD, P, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &comm);
    neighbours(comm, degree, degree);
    /* A ring with one more edge, from 0 to 2. */
    int sources[] = {(rank + 2) % P, 0}, destinations[] = {(rank + 1) % P, 2}, weights[] = {1, 1};
    int in_degree = 1 + (rank == 2), out_degree = 1 + (rank == 0);
    CALL('m', 0, 0, MPI_Dist_graph_create_adjacent, WORLD, in_degree, sources, weights, out_degree, destinations,
         weights, MPI_INFO_NULL, 0, &comm);
    neighbours(comm, out_degree, in_degree);
}

int main(int argc, char **argv) {
    begin();
    CHECK(argc == 2 && ranks == P);
    form = argv[1][0];
    barriers(WORLD);
    rooted(0), rooted(1);
    unrooted(0), unrooted(1);
    uneven_exchanges();
    between_groups();
    topologies();
    return end();
}
