// Each call that counts is marked with the function that holds it.
#include <mpi.h>

#include <fstream>
#include <string>

namespace grid {
int failures;

template <typename T> struct Field {
    T value{};
    __attribute__((noipa)) void share(int root) {
        failures += MPI_Bcast(&value, sizeof value, MPI_BYTE, root, MPI_COMM_WORLD); // @ MPI_Bcast in grid::Field<double>::share(int)
    }
};

inline __attribute__((always_inline)) void meet() {
    failures += MPI_Barrier(MPI_COMM_WORLD); // @ MPI_Barrier in grid::meet()
}

__attribute__((noipa)) void save(long size) {
    std::string text(size, 'x');
    std::ofstream out("stream"); // @ fopen in grid::save(long)
    out << text; // @ write in grid::save(long)
    out << 12345 << std::endl; // @ write in grid::save(long)
    out.close(); // @ fclose in grid::save(long)
}
} // namespace grid

int main() {
    MPI_Init(nullptr, nullptr); // @ MPI_Init in main
    grid::Field<double>().share(0);
    grid::meet();
    grid::save(20003);
    MPI_Finalize();
    return grid::failures;
}
