#pragma once

// The limits that containers, systemd and batch systems set through Linux's control groups, in
// version 1 or 2. Other systems lack the files, and so have no limits.

#include <optional>

#include "base/text.h"

namespace tsdf::platform {

/// The number after `label` in a file of /proc or /sys, or its first number if `label` is empty.
std::optional<size_t> readNumber(const Path& path, std::string_view label = {});

/// What this process may still take before its group is throttled or killed, or SIZE_MAX. `root` is
/// the folder that holds proc and sys.
size_t freeBytesInControlGroups(const Path& root = "/");
/// The CPU quota of this process in cores, rounded up, or SIZE_MAX.
size_t coresInControlGroups(const Path& root = "/");

}  // namespace tsdf::platform
