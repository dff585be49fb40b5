// Making a program that was written for one device data-parallel.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/ir.h"

namespace berth {

// Says of an argument that it holds a model's weights or state, and so is never a part of the batch.
inline constexpr std::string_view kIsVariableAttribute = "berth.is_variable";

// The positions of the arguments that have these names, or else of those whose first dimension is unknown. May be
// empty.
Dims DeclaredBatch(const Function& function, std::span<const std::string> names);

// Annotates a flattened module of known shapes, so that partitioning gives each of `count` replicas some rows of the
// arguments in `batch` and a copy of every other. If `batch` is empty, the arguments are found from the shapes.
//
// Sums over the batch, such as a loss and its gradients, are added up among the replicas. Throws an error that names
// the op if a row needs anything else of the other rows.
void Replicate(Module& flat, int64_t count, Dims batch);

}  // namespace berth
