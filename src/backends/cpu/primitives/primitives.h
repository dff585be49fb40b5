// The ops that the CPU runs whole.
#pragma once

#include <complex>
#include <memory>
#include <span>

#include "backends/cpu/task.h"

namespace berth::cpu {

std::unique_ptr<Task> MakePrimitiveTask(const Step& step, const Program& program);

// One run of a primitive. Its operands and results are dense, and no result shares memory with an operand.
struct PrimitiveCall {
  const Primitive& primitive;
  std::span<std::byte* const> operands;
  std::span<std::byte* const> results;
  ThreadPool& pool;

  const Type& operand_type(size_t i) const { return primitive.operand_types[i]; }
  template <typename T>
  const T* Operand(size_t i) const {
    return reinterpret_cast<const T*>(operands[i]);
  }
  template <typename T>
  T* Result(size_t i) const {
    return reinterpret_cast<T*>(results[i]);
  }
};
using PrimitiveFunction = void(const PrimitiveCall&);

// Calls `function` with a value of the C++ type that stands for f32, f64 or a complex type.
template <typename Function>
void WithFloatOrComplexType(ElementType type, Function function) {
  if (type == ElementType::kF32) return function(float{});
  if (type == ElementType::kF64) return function(double{});
  if (type == ElementType::kC64) return function(std::complex<float>{});
  function(std::complex<double>{});
}

PrimitiveFunction RunArgsort, RunCholesky, RunFft, RunRandomKey, RunScan, RunTriangularSolve;

}  // namespace berth::cpu
