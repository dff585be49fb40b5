#include "cli/placement_graph.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <array>
#include <complex>
#include <numbers>

namespace berth::cli {
namespace {

using Point = std::complex<double>;

constexpr double kNodeRadius = 52;
constexpr double kMargin = 2 * kNodeRadius;
// Along the circle, so that the labels of many devices still have room.
constexpr double kSpacing = 300;

std::string Label(Point at, std::string_view style, const std::string& text) {
  return fmt::format("<text class=\"{}\" x=\"{:.0f}\" y=\"{:.0f}\">{}</text>\n", style, at.real(), at.imag(),
                     absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}}));
}

std::string Node(Point centre, const std::vector<std::string>& lines) {
  constexpr double kLineHeight = 16;
  std::string svg =
      fmt::format("<circle cx=\"{:.0f}\" cy=\"{:.0f}\" r=\"{}\"/>\n", centre.real(), centre.imag(), kNodeRadius);
  for (size_t i = 0; i < lines.size(); ++i) {
    const double drop = kLineHeight * (static_cast<double>(i) - 0.5 * static_cast<double>(lines.size() - 1));
    svg += Label(centre + Point(0, drop), i == 0 ? "name" : "note", lines[i]);
  }
  return svg;
}

// An arrow bends to its right, so the two between a pair of nodes keep apart. Its label is nearer its start, since the
// middles of opposite arrows would cover each other.
void AddArrow(Point from, Point to, const std::string& load, std::string& arrows, std::string& labels) {
  constexpr double kBend = 0.14;
  constexpr double kLabelAt = 0.35;
  const Point control = (from + to) / 2.0 + (to - from) * Point(0, kBend);
  const auto rim = [&](Point centre) { return centre + std::polar(kNodeRadius, std::arg(control - centre)); };
  const Point start = rim(from);
  const Point end = rim(to);
  arrows += fmt::format("<path class=\"edge\" d=\"M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}\"/>\n", start.real(),
                        start.imag(), control.real(), control.imag(), end.real(), end.imag());
  const auto between = [&](Point a, Point b) { return a + (b - a) * kLabelAt; };
  labels += Label(between(between(start, control), between(control, end)), "load", load);
}

}  // namespace

std::string FormatBytes(int64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::string DescribeLoad(const PlacementSummary::Edge& edge) {
  if (edge.bytes_per_round == 0) return FormatBytes(edge.bytes);
  const std::string repeated = FormatBytes(edge.bytes_per_round) + " a round";
  return edge.bytes == 0 ? repeated : fmt::format("{} + {}", FormatBytes(edge.bytes), repeated);
}

std::string NameOfEnd(const PlacementSummary& placement, int end) {
  return end == PlacementSummary::kHost ? "host" : placement.parts[end].device;
}

std::string DrawPlacement(const PlacementSummary& placement) {
  using std::numbers::pi;
  const auto node_count = static_cast<double>(placement.parts.size() + 1);
  const double radius = kSpacing / 2 / std::sin(pi / node_count);
  const auto place = [&](int end) {
    return Point(1, 1) * (radius + kMargin) + std::polar(radius, 2 * pi * (end + 1) / node_count - pi / 2);
  };

  std::string arrows;
  std::string labels;
  for (const PlacementSummary::Edge& edge : placement.edges) {
    AddArrow(place(edge.from), place(edge.to), DescribeLoad(edge), arrows, labels);
  }
  std::string nodes = Node(place(PlacementSummary::kHost), {"host"});
  for (int i = 0; i < std::ssize(placement.parts); ++i) {
    const ProgramSummary& program = placement.parts[i].program;
    const int64_t bytes = program.parameter_bytes + program.result_bytes + program.constant_bytes + program.arena_bytes;
    nodes +=
        Node(place(i), {placement.parts[i].device, fmt::format("{} steps", program.steps.size()), FormatBytes(bytes)});
  }
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{0:.0f}">
<style>
text {{ font: 12px sans-serif; text-anchor: middle; dominant-baseline: middle; }}
circle {{ fill: #e8f0fa; stroke: #35506e; }}
.name {{ font-weight: bold; font-size: 14px; }}
.edge {{ fill: none; stroke: #8493a5; marker-end: url(#head); }}
.load {{ paint-order: stroke; stroke: white; stroke-width: 4; }}
</style>
<marker id="head" markerWidth="10" markerHeight="8" refX="10" refY="4" orient="auto"><path d="M0 0L10 4L0 8z"/></marker>
<rect width="100%" height="100%" fill="white"/>
{1}{2}{3}</svg>
)",
                     2 * (radius + kMargin), arrows, nodes, labels);
}

}  // namespace berth::cli
