// An error handler throws through MPI_Send, three times, with other calls after each. One rank.
#include <stdexcept>

#include "known_work.h"

static int destroyed;

struct Guard {
    ~Guard() { destroyed++; }
};

static void by_exception(MPI_Comm *, int *, ...) { throw std::runtime_error("no such rank"); }

int main() {
    MPI_Errhandler handler;
    int caught = 0;
    begin();
    MPI_Comm_create_errhandler(by_exception, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    note("MPI_Send", 'p', ANY, 0, 0);
    for (int round = 0; round < 3; round++) {
        try {
            Guard guard;
            MPI_Send(&round, 1, MPI_INT, 99, 0, WORLD);
        } catch (const std::runtime_error &) {
            caught++;
        }
        work();
    }
    CHECK(caught == 3 && destroyed == 3);
    return end();
}
