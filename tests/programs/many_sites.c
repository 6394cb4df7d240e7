/* Calls MPI_Barrier from 17,000 places, twice over. */
#include "tally.h"

#define TEN(x) x x x x x x x x x x
#define THOUSAND(x) TEN(TEN(TEN(x)))

int main(void) {
    begin();
    for (int pass = 0; pass < 2; pass++) {
        TEN(THOUSAND(MPI_Barrier(WORLD);))
        THOUSAND(MPI_Barrier(WORLD); MPI_Barrier(WORLD); MPI_Barrier(WORLD); MPI_Barrier(WORLD);)
        THOUSAND(MPI_Barrier(WORLD); MPI_Barrier(WORLD); MPI_Barrier(WORLD);)
    }
    return MPI_Finalize();
}
