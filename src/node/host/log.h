// The daemon's log: one JSON object to a line, on standard error.
#pragma once

#include <string_view>

#include "node/host/files.h"

namespace berth::node {

// Any thread may call these.
void LogInfo(std::string_view message, Json fields = Json::object());
void LogError(const Error& error, Json fields = Json::object());

}  // namespace berth::node
