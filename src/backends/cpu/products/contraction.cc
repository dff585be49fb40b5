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

struct Factor {
  Place place;
  int64_t offset;
  std::optional<Place> displacement;
  ElementType displacement_type;

  template <typename T>
  const T* Start(const RunContext& context) const {
    const int64_t distance = displacement ? Scalar::Load(displacement_type, context.At(*displacement)).AsInt() : 0;
    return context.At<T>(place) + offset + distance;
  }
};

Factor FactorOf(const Step& step, const Program& program, int side) {
  const auto& contraction = std::get<Contraction>(step.work);
  Factor factor{program.buffers[step.reads[side]].place, side == 0 ? contraction.lhs.offset : contraction.rhs.offset};
  if (const auto& displacement = contraction.displacements[side]) {
    factor.displacement = program.buffers[displacement->buffer].place;
    factor.displacement_type = displacement->type;
  }
  return factor;
}

template <typename T>
class ContractionTask final : public Task {
 public:
  ContractionTask(const Step& step, const Contraction& contraction, const Program& program, bool lhs_is_b)
      : product_(lhs_is_b ? ShapeOf(contraction, contraction.rhs, contraction.lhs)
                          : ShapeOf(contraction, contraction.lhs, contraction.rhs),
                 step.update ? TileUpdate::kAdd : TileUpdate::kOverwrite),
        a_(FactorOf(step, program, lhs_is_b ? 1 : 0)),
        b_(FactorOf(step, program, lhs_is_b ? 0 : 1)),
        c_(program.buffers[step.writes[0]].place) {}

  void Run(const RunContext& context) const override {
    product_.Run(a_.Start<T>(context), b_.Start<T>(context), context.At<T>(c_), context.pool);
  }

 private:
  MatrixProduct<T> product_;
  Factor a_;
  Factor b_;
  Place c_;
};

}  // namespace

std::unique_ptr<Task> MakeContractionTask(const Step& step, const Program& program) {
  const auto& contraction = std::get<Contraction>(step.work);
  // Signed and unsigned sums wrap to the same bits.
  if (IsInteger(contraction.type)) {
    return std::make_unique<ContractionTask<uint32_t>>(step, contraction, program, LhsIsB(contraction));
  }
  if (contraction.type == ElementType::kF32) {
    return std::make_unique<ContractionTask<float>>(step, contraction, program, LhsIsB(contraction));
  }
  return std::make_unique<ContractionTask<double>>(step, contraction, program, LhsIsB(contraction));
}

}  // namespace berth::cpu
