#include "import/tensorflow/ops/resampling.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/error.h"

namespace berth::tensorflow {
namespace {

// Each new pixel's taps are listed.
constexpr int64_t kMaxSize = 1 << 20;

Resampling ForEachPixel(const ResizeAxis& axis, absl::FunctionRef<std::vector<Tap>(float)> taps_at) {
  if (axis.old_size < 1 || axis.new_size < 1 || axis.new_size > kMaxSize) {
    throw InvalidArgument("cannot resize {} pixels to {}", axis.old_size, axis.new_size);
  }
  Resampling resampling;
  for (int64_t pixel = 0; pixel < axis.new_size; ++pixel) {
    for (Tap& tap : resampling.emplace_back(taps_at(static_cast<float>(pixel)))) {
      tap.source = std::clamp<int64_t>(tap.source, 0, axis.old_size - 1);
    }
  }
  return resampling;
}

float Scale(const ResizeAxis& axis) {
  const int64_t ends = axis.aligns_corners && axis.new_size > 1 ? 1 : 0;
  return static_cast<float>(axis.old_size - ends) / static_cast<float>(axis.new_size - ends);
}

float OldPosition(const ResizeAxis& axis, float pixel) {
  return axis.has_half_pixel_centres ? (pixel + 0.5F) * Scale(axis) - 0.5F : pixel * Scale(axis);
}

int64_t Floor(float position) { return static_cast<int64_t>(std::floor(position)); }

void Normalize(std::vector<Tap>& taps) {
  float total = 0;
  for (const Tap& tap : taps) total += tap.weight;
  const bool vanishes = std::abs(total) < 1000 * std::numeric_limits<float>::min();
  for (Tap& tap : taps) tap.weight = vanishes ? 0 : tap.weight / total;
}

// The kernels take a distance, which is not negative.
float Cubic(float a, float x) {
  if (x >= 2) return 0;
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

float Mitchell(float x) {
  if (x >= 2) return 0;
  return x < 1 ? (7.F / 6 * x - 2) * x * x + 8.F / 9 : ((-7.F / 18 * x + 2) * x - 10.F / 3) * x + 16.F / 9;
}

template <int kRadius>
float Lanczos(float x) {
  const float angle = std::numbers::pi_v<float> * x;
  if (x > kRadius) return 0;
  return x <= 1e-3F ? 1 : kRadius * std::sin(angle) * std::sin(angle / kRadius) / (angle * angle);
}

struct Kernel {
  std::string_view name;
  float radius;
  float (*weight)(float);
};
constexpr Kernel kKernels[] = {
    {"box", 1, [](float x) { return x == 0.5F ? 0.5F : static_cast<float>(x < 0.5F); }},
    {"gaussian", 1.5F, [](float x) { return x < 1.5F ? std::exp(-2 * x * x) : 0; }},
    {"keyscubic", 2, [](float x) { return Cubic(-0.5F, x); }},
    {"lanczos1", 1, Lanczos<1>},
    {"lanczos3", 3, Lanczos<3>},
    {"lanczos5", 5, Lanczos<5>},
    {"mitchellcubic", 2, Mitchell},
    {"triangle", 1, [](float x) { return std::max(1 - x, 0.F); }},
};

}  // namespace

Resampling NearestResampling(const ResizeAxis& axis) {
  return ForEachPixel(axis, [&](float pixel) {
    const float position = (pixel + (axis.has_half_pixel_centres ? 0.5F : 0)) * Scale(axis);
    return std::vector<Tap>{{Floor(axis.aligns_corners ? std::round(position) : position), 1}};
  });
}

Resampling LinearResampling(const ResizeAxis& axis) {
  return ForEachPixel(axis, [&](float pixel) {
    const float position = OldPosition(axis, pixel);
    const float fraction = position - std::floor(position);
    return std::vector<Tap>{{Floor(position), 1 - fraction}, {Floor(std::ceil(position)), fraction}};
  });
}

// TensorFlow reads the weights from a table, so positions are rounded to its steps.
Resampling CubicResampling(const ResizeAxis& axis) {
  constexpr float kSteps = 1024;
  return ForEachPixel(axis, [&](float pixel) {
    const float position = OldPosition(axis, pixel);
    const float fraction = std::rint((position - std::floor(position)) * kSteps) / kSteps;
    std::vector<Tap> taps;
    for (int offset = -1; offset <= 2; ++offset) {
      const int64_t source = Floor(position) + offset;
      const bool is_dropped = axis.has_half_pixel_centres && (source < 0 || source >= axis.old_size);
      const float weight = Cubic(axis.has_half_pixel_centres ? -0.5F : -0.75F, std::abs(fraction - offset));
      taps.push_back({source, is_dropped ? 0 : weight});
    }
    Normalize(taps);
    return taps;
  });
}

Resampling AreaResampling(const ResizeAxis& axis) {
  return ForEachPixel(axis, [&](float pixel) {
    const float start = pixel * Scale(axis);
    const float end = (pixel + 1) * Scale(axis);
    std::vector<Tap> taps;
    for (int64_t source = Floor(start); source < Floor(std::ceil(end)); ++source) {
      const auto edge = static_cast<float>(source);
      taps.push_back({source, (std::min(edge + 1, end) - std::max(edge, start)) / Scale(axis)});
    }
    return taps;
  });
}

Resampling KernelResampling(const ResizeAxis& axis, std::string_view kernel, float scale, float shift,
                            bool antialiases) {
  const Kernel* shape = std::ranges::find(kKernels, kernel, &Kernel::name);
  if (shape == std::end(kKernels)) throw InvalidArgument("there is no kernel named {}", kernel);
  if (!(scale > 0)) throw InvalidArgument("the scale must be positive, got {}", scale);
  const float inverse = 1 / scale;
  const float width = antialiases ? std::max(inverse, 1.F) : 1;
  const auto last = static_cast<float>(axis.old_size - 1);
  return ForEachPixel(axis, [&](float pixel) {
    std::vector<Tap> taps;
    const float centre = (pixel + 0.5F) * inverse - inverse * shift;
    if (!(centre >= 0 && centre <= last + 1)) return taps;
    const int64_t first = Floor(std::clamp(std::ceil(centre - shape->radius * width - 0.5F), 0.F, last));
    const int64_t end = Floor(std::clamp(centre + shape->radius * width - 0.5F, 0.F, last)) + 1;
    for (int64_t source = first; source < end; ++source) {
      taps.push_back({source, shape->weight(std::abs((static_cast<float>(source) + 0.5F - centre) * (1 / width)))});
    }
    Normalize(taps);
    return taps;
  });
}

}  // namespace berth::tensorflow
