#include "cli/open_model.h"

#include <cstdio>

namespace berth::cli {

OpenModel::OpenModel(const ModelOptions& options)
    : devices(OpenDevices()),
      device(FindDevice(devices, options.device)),
      session(options.model, device,
              {.signature = options.signature,
               .log_folder = options.log_folder,
               .flush_subnormals = options.flush_subnormals}),
      signature(session.signature()) {
  for (const Error& warning : session.warnings()) std::fprintf(stderr, "berth: warning: %s\n", warning.what());
}

}  // namespace berth::cli
