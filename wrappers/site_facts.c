/* Prints the ABI facts that mpi-sys does not give, as fields of an `Abi`. See site.rs. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

static void constant(const char *field, uintptr_t word) {
    Dl_info place;
    if (dladdr((void *)word, &place) && place.dli_sname)
        printf("%s: Constant::Symbol(c\"%s\"),", field, place.dli_sname);
    else
        printf("%s: Constant::Value(%ju),", field, (uintmax_t)word);
}

int main(void) {
    printf("root: %d, err_in_status: %d, err_pending: %d,", MPI_ROOT, MPI_ERR_IN_STATUS, MPI_ERR_PENDING);
    constant("in_place", (uintptr_t)MPI_IN_PLACE);
    constant("byte", (uintptr_t)MPI_BYTE);
    constant("no_op", (uintptr_t)MPI_NO_OP);
    constant("bor", (uintptr_t)MPI_BOR);
    return 0;
}
