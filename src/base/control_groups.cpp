#include "base/platform.h"

#include <algorithm>
#include <fstream>

namespace tsdf::platform {
namespace {

struct Group {
  Path folder;
  bool is_version_2;
};

/// This process's groups for a controller, and all groups above them, whose limits bind too.
std::vector<Group> groupsOf(const std::string& controller, const Path& root) {
  std::vector<Group> groups;
  std::ifstream list(root / "proc/self/cgroup");
  // A line reads "4:cpu,cpuacct:/path" in version 1, and "0::/path" in version 2.
  for (std::string id, controllers, path; std::getline(list, id, ':') &&
                                          std::getline(list, controllers, ':') &&
                                          std::getline(list, path);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 &&
        concat(",", controllers, ",").find(concat(",", controller, ",")) == std::string::npos)
      continue;
    const Path mount = root / "sys/fs/cgroup" / (is_version_2 ? "" : controller);
    for (Path group = path;; group = group.parent_path()) {
      groups.push_back({mount / group.relative_path(), is_version_2});
      if (!group.has_relative_path()) break;
    }
  }
  return groups;
}

}  // namespace

std::optional<size_t> readNumber(const Path& path, std::string_view label) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

size_t freeBytesInControlGroups(const Path& root) {
  size_t free_bytes = SIZE_MAX;
  for (const Group& group : groupsOf("memory", root)) {
    const auto limit = [&](const char* file) {
      return readNumber(group.folder / file).value_or(SIZE_MAX);
    };
    const auto used = [&](const char* label) {
      return readNumber(group.folder / "memory.stat", label).value_or(0);
    };
    const size_t limit_bytes = group.is_version_2
                                   ? std::min(limit("memory.max"), limit("memory.high"))
                                   : limit("memory.limit_in_bytes");
    if (limit_bytes == SIZE_MAX) continue;
    // The kernel can drop the page cache, except for the files in tmpfs, which it calls shmem.
    const size_t used_bytes =
        group.is_version_2 ? used("anon") + used("shmem") : used("total_rss") + used("total_shmem");
    free_bytes = std::min(free_bytes, limit_bytes - std::min(limit_bytes, used_bytes));
  }
  return free_bytes;
}

size_t coresInControlGroups(const Path& root) {
  size_t cores = SIZE_MAX;
  for (const Group& group : groupsOf("cpu", root)) {
    // A group with no quota has "max" or -1 for it.
    int64_t quota_us = 0;
    int64_t period_us = 0;
    if (group.is_version_2) {
      std::ifstream(group.folder / "cpu.max") >> quota_us >> period_us;
    } else {
      std::ifstream(group.folder / "cpu.cfs_quota_us") >> quota_us;
      std::ifstream(group.folder / "cpu.cfs_period_us") >> period_us;
    }
    if (quota_us > 0 && period_us > 0)
      cores = std::min(cores, static_cast<size_t>((quota_us + period_us - 1) / period_us));
  }
  return cores;
}

}  // namespace tsdf::platform
