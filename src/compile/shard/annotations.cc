#include "compile/shard/annotations.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/error.h"
#include "compile/core/points.h"
#include "compile/lower/lowering.h"

namespace berth::shard {
namespace {

constexpr std::string_view kShardy = "sdy.sharding";
constexpr std::string_view kHlo = "mhlo.sharding";

const Attribute::List& ListNamed(const Attributes& attributes, std::string_view name) {
  return *attributes.Find(name)->As<Attribute::List>();
}

// For each device, its place in `devices`, which must list them all.
Dims PlacesOfDevices(const Dims& devices, int64_t device_count) {
  if (!std::ranges::is_permutation(devices, Sequence(device_count))) {
    throw InvalidArgument("a sharding must list each of the {} devices once, got {}", device_count, ToString(devices));
  }
  Dims places(device_count);
  for (int64_t place = 0; place < device_count; ++place) places[devices[place]] = place;
  return places;
}

// The axes for the coordinate that steps every `stride` places.
Axes AddAxis(AxisTable& table, Dims places, int64_t stride, int64_t size) {
  for (int64_t& place : places) place = place / stride % size;
  return table.Add(places, size);
}

// Takes the numbers that follow `prefix` off the front of `text`, with the bracket that closes them.
std::optional<Dims> TakeNumbers(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  text.remove_prefix(prefix.size());
  const std::string list(text.substr(0, text.find_first_not_of("0123456789,")));
  text.remove_prefix(std::min(list.size() + 1, text.size()));
  Dims numbers;
  for (const absl::string_view digits : absl::StrSplit(list, ',')) {
    if (int32_t number = 0; absl::SimpleAtoi(digits, &number)) {
      numbers.push_back(number);
    } else {
      throw InvalidArgument("expected numbers after \"{}\"", prefix);
    }
  }
  return numbers;
}

void RequireDeviceCount(const Dims& sizes, int64_t device_count) {
  int64_t count = 1;
  for (const int64_t size : sizes) count = std::min(count * size, device_count + 1);
  if (count == device_count) return;
  throw InvalidArgument("a sharding is for {} devices, and the program runs on {}", ToString(sizes), device_count)
      .WithAdvice("Run the program on as many devices as it was exported for.");
}

// "0,2,1,3", or "<=[2,2]T(1,0)" for the numbers in order, reshaped and transposed.
Dims TakeDevices(std::string_view& text, int64_t device_count) {
  const std::optional<Dims> shape = TakeNumbers(text, "<=[");
  if (!shape) return *TakeNumbers(text, "");
  RequireDeviceCount(*shape, device_count);
  const Dims order = TakeNumbers(text, "T(").value_or(Sequence(std::ssize(*shape)));
  if (!std::ranges::is_permutation(order, Sequence(std::ssize(*shape)))) {
    throw InvalidArgument("{} is not a permutation of the dimensions of {}", ToString(order), ToString(*shape));
  }
  const AffineIndex layout = {0, Picked(RowMajorStrides(*shape), order)};
  Dims devices;
  ForEachPoint(Picked(*shape, order), [&](const Dims& point) { devices.push_back(PositionAt(layout, point)); });
  return devices;
}

const std::string* HloSharding(const Attributes& attributes) {
  return attributes.Find(kHlo) != nullptr ? &attributes.String(kHlo) : nullptr;
}

}  // namespace

const Attributes& AnnotationReader::MeshOf(const Attributes& sharding) const {
  const auto* mesh = sharding.Find("mesh")->As<Attributes>();
  return mesh != nullptr ? *mesh : module_.meshes.Dictionary(sharding.String("mesh"));
}

Axes AnnotationReader::ReadAxes(const Attributes& mesh, const Attribute::List& axes) {
  if (axes.empty()) return {};
  const Dims& sizes = mesh.Ints("axis_sizes");
  const Dims& ids = mesh.Ints("device_ids");
  const int64_t count = table_.device_count();
  RequireDeviceCount(sizes, count);
  const Dims places = ids.empty() ? Sequence(count) : PlacesOfDevices(ids, count);
  const Attribute::List& names = ListNamed(mesh, "axis_names");

  Axes read;
  for (const Attribute& entry : axes) {
    const auto* part = entry.As<Attributes>();
    const auto name = std::ranges::find(names, part != nullptr ? *part->Find("name") : entry);
    if (name == names.end()) throw InvalidArgument("the mesh has no axis named '{}'", *entry.As<std::string>());
    const int64_t whole = sizes[name - names.begin()];
    const bool is_part = part != nullptr && part->Find("size") != nullptr;
    const int64_t size = is_part ? part->Int("size") : whole;
    const int64_t inner = is_part ? whole / part->Int("pre_size") / size : 1;
    read = Concatenated(read, AddAxis(table_, places, RowMajorStrides(sizes)[name - names.begin()] * inner, size));
  }
  return read;
}

Annotation AnnotationReader::FromShardy(const Attributes& sharding, const Type& type) {
  Annotation annotation = Annotation::Closed(type);
  const Attributes& mesh = MeshOf(sharding);
  if (first_mesh_.empty() && Product(mesh.Ints("axis_sizes")) == table_.device_count()) {
    for (const Attribute& name : ListNamed(mesh, "axis_names")) first_mesh_.push_back(ReadAxes(mesh, {name}));
  }
  const Attribute::List& dimensions = ListNamed(sharding, "dimensions");
  for (size_t i = 0; i < std::min<size_t>(dimensions.size(), type.rank()); ++i) {
    const Attributes& dimension = *dimensions[i].As<Attributes>();
    annotation.sharding.dims[i] = ReadAxes(mesh, ListNamed(dimension, "axes"));
    annotation.is_open[i] = !dimension.Bool("is_closed");
  }
  annotation.banned = ReadAxes(mesh, ListNamed(sharding, "replicated"));
  annotation.sharding.partial = ReadAxes(mesh, ListNamed(sharding, "unreduced"));
  std::ranges::sort(annotation.sharding.partial);
  if (sharding.Find("reduction") != nullptr && !annotation.sharding.partial.empty()) {
    throw Unimplemented("an unreduced value must be a sum, got a {}", sharding.String("reduction"))
        .WithAdvice("Reduce the value where it is computed.");
  }
  if (!table_.AreIndependent(annotation.sharding.UsedAxes())) {
    throw InvalidArgument("the sharding of a {} uses an axis twice", type);
  }
  return annotation;
}

Annotation AnnotationReader::FromHlo(const std::string& text, const Type& type) try {
  if (text.starts_with("{unknown")) return Annotation::Open(type);
  Annotation annotation = Annotation::Closed(type);
  if (text.starts_with("{replicated") || text.starts_with("{maximal") || text.starts_with("{manual")) return annotation;

  std::string_view rest = text;
  const std::optional<Dims> cuts = TakeNumbers(rest, "{devices=[");
  if (!cuts) throw InvalidArgument("expected replicated, maximal, manual or devices");
  RequireDeviceCount(*cuts, table_.device_count());
  const Dims places = PlacesOfDevices(TakeDevices(rest, table_.device_count()), table_.device_count());
  if (rest.find("manual") != std::string_view::npos || rest.find("unreduced") != std::string_view::npos) {
    throw Unimplemented("only Shardy can say that some of the axes are manual or unreduced")
        .WithAdvice("Leave jax_use_shardy_partitioner on.");
  }
  const bool has_copies = rest.find("last_tile_dim") != std::string_view::npos;
  if (std::ssize(*cuts) != type.rank() + (has_copies ? 1 : 0)) throw InvalidArgument("it does not fit {}", type);
  const Dims strides = RowMajorStrides(*cuts);
  for (int i = 0; i < type.rank(); ++i) annotation.sharding.dims[i] = AddAxis(table_, places, strides[i], (*cuts)[i]);
  return annotation;
} catch (const Error& error) {
  throw error.WithContext(fmt::format("{} \"{}\"", kHlo, text));
}

std::optional<Annotation> AnnotationReader::OfInterface(const Attributes& attributes, const Type& type) {
  if (!type.is_tensor()) return Annotation::Closed(type);
  if (attributes.Find(kShardy) != nullptr) return FromShardy(attributes.Dictionary(kShardy), type);
  if (const std::string* text = HloSharding(attributes)) return FromHlo(*text, type);
  return std::nullopt;
}

std::optional<Annotation> AnnotationReader::OfResult(const Op& op, size_t index) {
  const Type& type = op.results[index]->type;
  if (!type.is_tensor()) return Annotation::Closed(type);
  if (op.kind == OpKind::kShardingConstraint || op.kind == OpKind::kReshard) {
    return FromShardy(op.attributes.Dictionary("sharding"), type);
  }
  if (op.kind == OpKind::kManualComputation) {
    return FromShardy(*ListNamed(op.attributes, "out_shardings")[index].As<Attributes>(), type);
  }
  if (op.attributes.Find(kShardy) != nullptr && ListNamed(op.attributes, kShardy).size() == op.results.size()) {
    return FromShardy(*ListNamed(op.attributes, kShardy)[index].As<Attributes>(), type);
  }
  const std::string* text = HloSharding(op.attributes);
  if (text == nullptr || op.results.size() != 1 || text->starts_with("{{")) return std::nullopt;
  Annotation annotation = FromHlo(*text, type);
  const Attribute* config = op.attributes.Find("backend_config");
  std::string_view hint =
      config != nullptr && config->As<std::string>() != nullptr ? *config->As<std::string>() : std::string_view();
  if (!hint.starts_with("unspecified_dims=[]")) {
    for (const int64_t dim : TakeNumbers(hint, "unspecified_dims=[").value_or(Dims())) {
      if (dim < type.rank()) annotation.is_open[dim] = true;
    }
  }
  return annotation;
}

Axes AnnotationReader::ManualAxes(const Op& op) {
  for (const char* name : {"in_shardings", "out_shardings"}) {
    const Attribute::List& shardings = ListNamed(op.attributes, name);
    if (shardings.empty()) continue;
    return ReadAxes(MeshOf(*shardings[0].As<Attributes>()), ListNamed(op.attributes, "manual_axes"));
  }
  return {};
}

std::optional<int64_t> AnnotationReader::OnlyDevice(const Op& op) const {
  Dims devices;
  if (op.attributes.Find(kShardy) != nullptr && !ListNamed(op.attributes, kShardy).empty()) {
    const Attributes& mesh = MeshOf(*ListNamed(op.attributes, kShardy)[0].As<Attributes>());
    if (mesh.Ints("axis_sizes").empty()) devices = mesh.Ints("device_ids");
  } else if (const std::string* text = HloSharding(op.attributes)) {
    std::string_view rest = *text;
    devices = TakeNumbers(rest, "{maximal device=").value_or(Dims());
  }
  if (devices.empty()) return std::nullopt;
  if (devices[0] >= table_.device_count()) {
    throw InvalidArgument("the op is to run on device {}, and the program has {}", devices[0], table_.device_count())
        .WithAdvice("Run the program on as many devices as it was exported for.");
  }
  return devices[0];
}

Axes AnnotationReader::NameablePrefix(const Axes& axes) const {
  if (first_mesh_.empty()) return axes;
  for (const Axes& whole : first_mesh_) {
    if (!whole.empty() && StartsWith(axes, whole)) return Concatenated(whole, NameablePrefix(Without(axes, whole)));
  }
  return {};
}

bool IsMarkedManual(const Op& op) {
  const std::string* text = HloSharding(op.attributes);
  return text != nullptr && text->find("{manual}") != std::string::npos;
}

}  // namespace berth::shard
