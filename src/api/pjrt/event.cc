// A PJRT event is an Event on the heap.

#include "runtime/event.h"

#include "api/pjrt/function_table.h"

namespace berth::pjrt {
namespace {

void Destroy(Action<Event>& call) { delete call.object; }
void IsReady(Query<Event, bool>& call) { call.answer = call.object->is_ready(); }
void Await(Action<Event>& call) { call.object->Wait(); }

struct OnReadyArguments {
  Header header;
  Event* event;
  void (*callback)(ErrorHandle* error, void* context);  // Takes over the error.
  void* context;
};

void OnReady(OnReadyArguments& call) {
  call.event->OnReady([callback = call.callback, context = call.context](const Error* failure) {
    callback(failure != nullptr ? NewErrorHandle(*failure) : nullptr, context);
  });
}

}  // namespace

void AddEventFunctions(FunctionTable& table) {
  table.Set<Destroy>(Slot::kEventDestroy);
  table.Set<IsReady>(Slot::kEventIsReady);
  table.Set<Await>(Slot::kEventError);  // Asked only of a ready event, for which waiting just reports the failure.
  table.Set<Await>(Slot::kEventAwait);
  table.Set<OnReady>(Slot::kEventOnReady);
}

}  // namespace berth::pjrt
