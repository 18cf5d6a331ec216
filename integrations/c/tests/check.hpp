// Assertions for the tests that go through kinerig.hpp.

#include <kinerig.hpp>

#include <cmath>
#include <cstring>

#define CHECK(condition) ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)))

template <class Work> bool fails(KinerigStatus status, Work work) {
    try {
        work();
    } catch (const kinerig::Error &error) {
        return error.status == status && std::strlen(error.what()) > 0;
    }
    return false;
}
