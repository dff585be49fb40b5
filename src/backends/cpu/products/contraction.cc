#include "backends/cpu/products/contraction.h"

#include <algorithm>
#include <cstdlib>

#include "backends/cpu/products/matrix_product.h"

namespace berth::cpu {
namespace {

// Vectors run along the result's contiguous axis, so B is the operand that moves along it.
bool LhsIsB(const Contraction& contraction) {
  const auto contiguous = std::ranges::find(contraction.result.strides, 1);
  return contiguous != contraction.result.strides.end() &&
         contraction.lhs.strides[contiguous - contraction.result.strides.begin()] != 0;
}

ProductShape ShapeOf(const Contraction& contraction, const AffineIndex& a, const AffineIndex& b) {
  ProductShape shape;
  int64_t columns = 1;
  for (size_t i = contraction.extents.size(); i-- > 0;) {
    const ProductAxis axis{contraction.extents[i], a.strides[i], b.strides[i], contraction.result.strides[i]};
    ProductAxes* role = &shape.batch;
    if (axis.c == 0) {
      role = &shape.depth;
    } else if (axis.a == 0 && axis.c == columns) {
      role = &shape.columns;
      columns *= axis.extent;
    } else if (axis.b == 0) {
      role = &shape.rows;
    }
    role->insert(role->begin(), axis);
  }
  std::ranges::stable_sort(shape.depth, std::greater<>(), [](const ProductAxis& axis) { return std::abs(axis.a); });
  return shape;
}

template <typename T>
class ContractionTask final : public Task {
 public:
  ContractionTask(const Step& step, const Contraction& contraction, const Program& program, bool lhs_is_b)
      : product_(lhs_is_b ? ShapeOf(contraction, contraction.rhs, contraction.lhs)
                          : ShapeOf(contraction, contraction.lhs, contraction.rhs),
                 step.update ? TileUpdate::kAdd : TileUpdate::kOverwrite),
        a_(program.buffers[step.reads[0]].place),
        b_(program.buffers[step.reads[1]].place),
        c_(program.buffers[step.writes[0]].place) {
    a_.offset += contraction.lhs.offset * sizeof(T);
    b_.offset += contraction.rhs.offset * sizeof(T);
    if (lhs_is_b) std::swap(a_, b_);
  }

  void Run(const RunContext& context) const override {
    product_.Run(context.At<T>(a_), context.At<T>(b_), context.At<T>(c_), context.pool);
  }

 private:
  MatrixProduct<T> product_;
  Place a_;
  Place b_;
  Place c_;
};

}  // namespace

std::unique_ptr<Task> MakeContractionTask(const Step& step, const Program& program) {
  const auto& contraction = std::get<Contraction>(step.work);
  if (contraction.type == ElementType::kF32) {
    return std::make_unique<ContractionTask<float>>(step, contraction, program, LhsIsB(contraction));
  }
  return std::make_unique<ContractionTask<double>>(step, contraction, program, LhsIsB(contraction));
}

}  // namespace berth::cpu
