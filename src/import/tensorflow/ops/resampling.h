// How each way of resizing an image makes one pixel from others, along one axis. Positions are worked out in f32 as
// TensorFlow does, because a last bit can decide which pixel is the nearest.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace berth::tensorflow {

struct Tap {
  int64_t source;
  float weight;
};
// For each new pixel, the old ones that it is the weighted sum of.
using Resampling = std::vector<std::vector<Tap>>;

struct ResizeAxis {
  int64_t old_size;  // At least one.
  int64_t new_size;
  bool aligns_corners = false;
  bool has_half_pixel_centres = false;
};

Resampling NearestResampling(const ResizeAxis& axis);
Resampling LinearResampling(const ResizeAxis& axis);
Resampling CubicResampling(const ResizeAxis& axis);
Resampling AreaResampling(const ResizeAxis& axis);
// `kernel` is one of ScaleAndTranslate's, such as "lanczos3".
Resampling KernelResampling(const ResizeAxis& axis, std::string_view kernel, float scale, float shift,
                            bool antialiases);

}  // namespace berth::tensorflow
