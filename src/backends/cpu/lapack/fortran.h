// Calling LAPACK's Fortran routines from C++.
#pragma once

#include <complex>
#include <cstddef>
#include <type_traits>

namespace berth::cpu {

template <typename T>
using RealOf = decltype(std::real(T{}));
template <typename T>
inline constexpr bool kIsReal = std::is_floating_point_v<T>;

// The forms of one routine for the four element types.
struct FortranRoutine {
  // Addresses are passed to a variadic function as they are to any other, so this one type serves for every routine.
  using Function = void(...);
  Function* for_float;
  Function* for_double;
  Function* for_complex_float;
  Function* for_complex_double;

  template <typename T>
  Function* For() const {
    if constexpr (kIsReal<T>) {
      return sizeof(T) == sizeof(float) ? for_float : for_double;
    } else {
      return sizeof(RealOf<T>) == sizeof(float) ? for_complex_float : for_complex_double;
    }
  }
};

// Declares the routines s`real`, d`real`, c`complex` and z`complex` as the FortranRoutine `constant`.
#define BERTH_FORTRAN_ROUTINE(constant, real, complex)                                      \
  extern "C" void s##real##_(...), d##real##_(...), c##complex##_(...), z##complex##_(...); \
  constexpr FortranRoutine constant = {s##real##_, d##real##_, c##complex##_, z##complex##_}

// Fortran takes every argument by address.
template <typename T>
const void* FortranArgument(T* array) {
  return array;
}
inline const void* FortranArgument(const int& number) { return &number; }
inline const void* FortranArgument(const char& letter) { return &letter; }

// Calls the routine with `arguments`, which are arrays, ints and chars, and returns its last argument, INFO.
template <typename T, typename... Arguments>
int CallFortran(const FortranRoutine& routine, Arguments... arguments) {
  static_assert(
      ((std::is_pointer_v<Arguments> || std::is_same_v<Arguments, int> || std::is_same_v<Arguments, char>)&&...));
  // The length of each string comes after all the arguments. No routine has more than two, and the rest are ignored.
  constexpr size_t kLength = 1;
  int info = 0;
  routine.For<T>()(FortranArgument(arguments)..., &info, kLength, kLength);
  return info;
}

}  // namespace berth::cpu
