#include "api/pjrt/profiler.h"

#include <atomic>
#include <map>
#include <new>
#include <string>

#include "api/pjrt/abi.h"
#include "base/protobuf.h"

namespace berth::pjrt {
namespace {

using namespace protobuf;

// The field numbers of XSpace, the profiler's format, grouped by message from the outermost in.
constexpr int kPlanesField = 1;

constexpr int kIdField = 1;  // Of planes, lines and metadata alike, as is the name.
constexpr int kNameField = 2;
constexpr int kLinesField = 3;
constexpr int kEventMetadataField = 4;
constexpr int kStatMetadataField = 5;

constexpr int kKeyField = 1;
constexpr int kValueField = 2;

constexpr int kLineStartField = 3;
constexpr int kEventsField = 4;

constexpr int kMetadataIdField = 1;  // Of events and of stats.
constexpr int kOffsetField = 2;
constexpr int kDurationField = 3;
constexpr int kStatsField = 4;

constexpr int kTextValueField = 5;

constexpr int kDetailStatId = 1;

std::string Metadata(int field, int64_t id, const std::string& name) {
  const std::string metadata = NumberField(kIdField, id) + TextField(kNameField, name);
  return BytesField(field, NumberField(kKeyField, id) + BytesField(kValueField, metadata));
}

int64_t Picoseconds(Trace::Clock::duration duration) {
  return std::chrono::duration<int64_t, std::pico>(duration).count();
}

struct Profiler {
  std::shared_ptr<Trace> trace = std::make_shared<Trace>();
  // One moment on the trace's clock and on the profiler's.
  Trace::Clock::time_point start = Trace::Clock::now();
  std::chrono::nanoseconds start_since_epoch = std::chrono::system_clock::now().time_since_epoch();
  std::string collected;
};

// One plane, with a line for each device.
std::string Serialize(const Profiler& profiler) {
  std::map<std::string, int64_t> ids_by_name;
  std::map<std::string, std::string> events_by_track;
  for (const Trace::Span& span : profiler.trace->spans()) {
    const int64_t id = ids_by_name.try_emplace(span.name, ids_by_name.size() + 1).first->second;
    const std::string detail = NumberField(kMetadataIdField, kDetailStatId) + TextField(kTextValueField, span.detail);
    const std::string event =
        NumberField(kMetadataIdField, id) + NumberField(kOffsetField, Picoseconds(span.start - profiler.start)) +
        NumberField(kDurationField, Picoseconds(span.end - span.start)) + BytesField(kStatsField, detail);
    events_by_track[span.track] += BytesField(kEventsField, event);
  }
  if (events_by_track.empty()) return {};

  // The viewers show a device that they do not know only if its name starts like this.
  std::string plane = TextField(kNameField, "/device:CUSTOM:Berth");
  int64_t line_id = 0;
  for (const auto& [track, events] : events_by_track) {
    plane += BytesField(kLinesField, NumberField(kIdField, ++line_id) + TextField(kNameField, track) +
                                         NumberField(kLineStartField, profiler.start_since_epoch.count()) + events);
  }
  for (const auto& [name, id] : ids_by_name) plane += Metadata(kEventMetadataField, id, name);
  plane += Metadata(kStatMetadataField, kDetailStatId, "work");
  return BytesField(kPlanesField, plane);
}

std::atomic<std::shared_ptr<Trace>> active_trace;

// The profiler's interface has errors of its own. All that can fail here is an allocation, so there is one.
struct Failure {
  std::string_view message = "out of memory";
  int code = 8;
};
constexpr Failure kOutOfMemory;

template <typename Answer>
using FailureQuery = Query<const Failure, Answer>;

void DestroyFailure(Action<const Failure>* /*call*/) {}
void GetMessage(FailureQuery<Text>* call) { call->answer = ArrayOf(call->object->message); }

const Failure* GetCode(FailureQuery<int>* call) {
  call->answer = call->object->code;
  return nullptr;
}

struct CreateArguments {
  size_t struct_size;
  Text options;
  Profiler* profiler;
};

struct ProfilerArguments {
  size_t struct_size;
  Profiler* profiler;
};

struct CollectArguments {
  size_t struct_size;
  Profiler* profiler;
  Text space;
};

void Create(CreateArguments& call) { call.profiler = new Profiler; }
void Destroy(ProfilerArguments& call) { delete call.profiler; }
void Start(ProfilerArguments& call) { active_trace = call.profiler->trace; }
void Stop(ProfilerArguments& /*call*/) { active_trace.store(nullptr); }

void Collect(CollectArguments& call) {
  call.profiler->collected = Serialize(*call.profiler);
  call.space = ArrayOf(call.profiler->collected);
}

template <typename Arguments, void (*kHandler)(Arguments&)>
const Failure* Guarded(void* arguments) noexcept {
  try {
    kHandler(*static_cast<Arguments*>(arguments));
    return nullptr;
  } catch (const std::bad_alloc&) {
    return &kOutOfMemory;
  }
}

struct ProfilerFunctions {
  using Function = const Failure* (*)(void* arguments);

  Header header = {.struct_size = sizeof(ProfilerFunctions)};
  decltype(&DestroyFailure) destroy_failure = DestroyFailure;
  decltype(&GetMessage) get_message = GetMessage;
  decltype(&GetCode) get_code = GetCode;
  Function create = Guarded<CreateArguments, Create>;
  Function destroy = Guarded<ProfilerArguments, Destroy>;
  Function start = Guarded<ProfilerArguments, Start>;
  Function stop = Guarded<ProfilerArguments, Stop>;
  Function collect = Guarded<CollectArguments, Collect>;
};
constexpr ProfilerFunctions kFunctions;

struct Extension {
  static constexpr int kProfilerKind = 1;

  size_t struct_size = sizeof(Extension);
  int kind = kProfilerKind;
  void* next = nullptr;
  const ProfilerFunctions* functions = &kFunctions;
  int64_t context_id = 0;
};

}  // namespace

std::shared_ptr<Trace> ActiveTrace() { return active_trace; }

void* ProfilerExtension() {
  static Extension extension;
  return &extension;
}

}  // namespace berth::pjrt
