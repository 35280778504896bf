#include "shakedown/case.hpp"

void benchmark(shakedown::Case&) {
    throw shakedown::Unsupported("the build found no LAPACK; load a module that has one");
}
