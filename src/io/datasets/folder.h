#pragma once

// Finding files. Names match in any case, and hidden files such as .DS_Store and ._* do not count.

#include <initializer_list>
#include <map>
#include <optional>

#include "base/text.h"

namespace tsdf {

using Names = std::initializer_list<std::string_view>;

/// A folder's entries, read once. It is empty if the path is no folder.
class Folder {
 public:
  explicit Folder(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Folder parent() const;

  /// The first of the names that is there, or an empty path. A name may lead into folders.
  [[nodiscard]] Path find(Names names) const;
  [[nodiscard]] Path find(std::string_view name) const { return find({name}); }

  /// The files whose names end in one of the lower-case suffixes, with 2 before 10.
  [[nodiscard]] std::vector<Path> filesEnding(Names suffixes) const;
  [[nodiscard]] std::vector<Path> folders() const;

 private:
  struct Entry {
    Path path;
    bool is_folder;
  };

  Path path_;
  std::multimap<std::string, Entry> by_lower_name_;
};

/// The file that a list in `folder` names, also with backslashes or an extension in another case.
Path listedFile(const Path& folder, std::string name);

/// Compares runs of digits as numbers.
bool naturallyBefore(std::string_view a, std::string_view b);

/// A date in nano-, micro- or milliseconds, as seconds. Smaller numbers are seconds already.
double inSeconds(double time);

/// The last run of digits in the file's name, before its extension.
std::optional<uint64_t> numberInName(const Path& file);

/// The seconds in a name that ends like 1305031102.160407, or in whole milli- to nanoseconds.
std::optional<double> timeInFileName(const Path& file);

/// The time in each name. All together, they may also end like 1630577758_569000000, in seconds and
/// nanoseconds; one such name alone could be a date and a counter.
std::vector<std::optional<double>> timesInFileNames(const std::vector<Path>& files);

using TimedFiles = std::multimap<double, Path>;

/// A file, and how long after some time it was taken.
struct DelayedFile {
  Path path;
  double delay_s = 0;
};

/// The file nearest in time. Its path is empty if none is within `max_delay_s`.
DelayedFile nearestInTime(const TimedFiles& files, double time_s, double max_delay_s);

/// The one candidate, or an empty path for none. Several throw InputError, which names them.
Path theOnly(const std::vector<Path>& candidates, std::string_view kind, const char* option);

/// A sentence on what is at a path, for a message.
std::string describeContent(const Path& path);

}  // namespace tsdf
