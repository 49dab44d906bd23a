#include "io/datasets/folder.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/file.h"
#include "base/message.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kDigits = "0123456789";

bool isStray(std::string_view lower_name) {
  return lower_name.starts_with('.') || lower_name == "__macosx" || lower_name == "thumbs.db" ||
         lower_name == "desktop.ini";
}

std::vector<Path> inNaturalOrder(std::vector<std::pair<std::string_view, Path>> named) {
  std::ranges::sort(named, [](const auto& a, const auto& b) {
    return naturallyBefore(a.first, b.first) || (!naturallyBefore(b.first, a.first) && a < b);
  });
  std::vector<Path> paths;
  paths.reserve(named.size());
  for (auto& [name, path] : named) paths.push_back(std::move(path));
  return paths;
}

/// Returns no times unless the names end in SEC_NSEC. The nanoseconds need not be padded.
std::vector<std::optional<double>> timesInTwoParts(const std::vector<Path>& files) {
  std::vector<std::optional<double>> times_s;
  bool has_nine_digits = false;
  double most_ns = 0;
  for (const Path& file : files) {
    const std::string stem = toText(file.stem());
    const size_t joint = stem.find_last_not_of(kDigits);
    if (joint == std::string::npos || joint == 0 || (stem[joint] != '_' && stem[joint] != '-'))
      return {};
    const size_t first = stem.find_last_not_of(kDigits, joint - 1) + 1;
    const auto seconds = parseNumber(stem.substr(first, joint - first));
    const auto nanoseconds = parseNumber(stem.substr(joint + 1));
    // Six or eight digits are a calendar date. A simulator's clock starts from 0.
    if (!seconds || !nanoseconds || *nanoseconds >= 1e9 || (*seconds >= 1e5 && *seconds < 1e9))
      return {};
    has_nine_digits = has_nine_digits || stem.size() - joint - 1 == 9;
    most_ns = std::max(most_ns, *nanoseconds);
    times_s.emplace_back(*seconds + *nanoseconds / 1e9);
  }
  const bool spans_seconds =
      !times_s.empty() && times_s[0] >= 1e9 && times_s.back() >= times_s[0].value_or(0) + 0.5;
  if (!has_nine_digits || (most_ns < 1e7 && !spans_seconds)) return {};
  return times_s;
}

}  // namespace

Folder::Folder(Path path) : path_(std::move(path)) {
  std::error_code error;
  if (!fs::is_directory(path_, error)) return;
  for (fs::directory_iterator entry(path_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::string name = lowerCase(toText(entry->path().filename()));
    std::error_code ignored;
    if (isStray(name)) continue;
    by_lower_name_.emplace(std::move(name), Entry{entry->path(), entry->is_directory(ignored)});
  }
  if (error) {
    throw InputError(concat(path_, ": the folder cannot be listed: ", lowerCase(error.message()),
                            ". Check that you may read it."));
  }
}

Folder Folder::parent() const {
  std::error_code error;
  const Path above = fs::weakly_canonical(fs::absolute(path_, error) / "..", error);
  // A folder above the dataset may well be closed to the user.
  const fs::directory_iterator probe(above, error);
  return Folder(error ? Path() : above);
}

Path Folder::find(Names names) const {
  for (const std::string_view name : names) {
    const size_t slash = name.find('/');
    const std::string_view first = name.substr(0, slash);
    auto [match, end] = by_lower_name_.equal_range(lowerCase(std::string(first)));
    if (match == end) continue;
    // Where names differ only in case, the exact one is meant.
    const auto exact = std::find_if(match, end, [&](const auto& entry) {
      return toText(entry.second.path.filename()) == first;
    });
    Path found = (exact != end ? exact : match)->second.path;
    if (slash != std::string_view::npos) found = Folder(found).find(name.substr(slash + 1));
    if (!found.empty()) return found;
  }
  return {};
}

std::vector<Path> Folder::filesEnding(Names suffixes) const {
  std::vector<std::pair<std::string_view, Path>> files;
  for (const auto& [name, entry] : by_lower_name_) {
    const std::string_view text = name;
    const auto ends_it = [text](std::string_view suffix) { return text.ends_with(suffix); };
    if (!entry.is_folder && std::ranges::any_of(suffixes, ends_it))
      files.emplace_back(text, entry.path);
  }
  return inNaturalOrder(std::move(files));
}

std::vector<Path> Folder::folders() const {
  std::vector<std::pair<std::string_view, Path>> found;
  for (const auto& [name, entry] : by_lower_name_) {
    if (entry.is_folder) found.emplace_back(name, entry.path);
  }
  return inNaturalOrder(std::move(found));
}

Path listedFile(const Path& folder, std::string name) {
  std::ranges::replace(name, '\\', '/');
  while (name.starts_with("./")) name.erase(0, 2);
  Path exact = folder / pathOf(name);
  std::error_code error;
  if (fs::exists(exact, error)) return exact;
  // Usually only the extension's case differs, which is far cheaper to try than listing the folder.
  std::string upper = extensionOf(exact);
  for (char& letter : upper)
    letter = static_cast<char>(letter >= 'a' && letter <= 'z' ? letter - 32 : letter);
  for (const std::string& extension : {upper, extensionOf(exact)}) {
    Path other = Path(exact).replace_extension(pathOf(extension));
    if (fs::exists(other, error)) return other;
  }
  return exact;
}

bool naturallyBefore(std::string_view a, std::string_view b) {
  const auto take_number = [](std::string_view& text) {
    std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
    text.remove_prefix(digits.size());
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return std::pair(digits.size(), digits);
  };
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const auto order = take_number(a) <=> take_number(b);
      if (std::is_neq(order)) return std::is_lt(order);
    } else if (a[0] != b[0]) {
      return a[0] < b[0];
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.size() < b.size();
}

std::optional<uint64_t> numberInName(const Path& file) {
  const std::string stem = toText(file.stem());
  const size_t last = stem.find_last_of(kDigits);
  if (last == std::string::npos) return std::nullopt;
  const size_t first = stem.find_last_not_of(kDigits, last) + 1;
  uint64_t number = 0;
  const auto result = std::from_chars(stem.data() + first, stem.data() + last + 1, number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

double inSeconds(double time) {
  for (const double per_second : {1e9, 1e6, 1e3}) {
    if (time > 1e8 * per_second) return time / per_second;
  }
  return time;
}

std::optional<double> timeInFileName(const Path& file) {
  const std::string stem = toText(file.stem());
  const std::string tail = stem.substr(stem.find_last_not_of("0123456789.") + 1);
  const std::optional<double> time = parseNumber(tail);
  if (!time || tail.starts_with('.') || (*time < 1e9 && tail.find('.') == std::string::npos))
    return std::nullopt;
  return inSeconds(*time);
}

std::vector<std::optional<double>> timesInFileNames(const std::vector<Path>& files) {
  std::vector<std::optional<double>> times_s = timesInTwoParts(files);
  if (!times_s.empty()) return times_s;
  std::ranges::transform(files, std::back_inserter(times_s), timeInFileName);
  return times_s;
}

DelayedFile nearestInTime(const TimedFiles& files, double time_s, double max_delay_s) {
  DelayedFile nearest;
  double least_delay_s = max_delay_s;
  for (auto file = files.lower_bound(time_s - max_delay_s);
       file != files.end() && file->first - time_s <= least_delay_s; ++file) {
    least_delay_s = std::fabs(file->first - time_s);
    nearest = {file->second, file->first - time_s};
  }
  return nearest;
}

Path theOnly(const std::vector<Path>& candidates, std::string_view kind, const char* option) {
  if (candidates.size() < 2) return candidates.empty() ? Path() : candidates[0];
  constexpr size_t kMostShown = 8;
  std::vector<std::string> names;
  for (size_t i = 0; i < candidates.size() && i <= kMostShown; ++i)
    names.push_back(i < kMostShown ? toText(candidates[i].filename()) : "...");
  throw InputError(Message(candidates[0].parent_path(), ": there are several ", kind, ": ",
                           join(names, ", "), ". Choose one, as in ",
                           Setting{option, toText(candidates.back())}, "."));
}

std::string describeContent(const Path& path) {
  if (std::error_code error; !fs::is_directory(path, error)) return "It is a file.";
  const Folder folder(path);
  std::map<std::string, std::vector<Path>> by_extension;
  for (const Path& file : folder.filesEnding({""})) by_extension[extensionOf(file)].push_back(file);
  std::vector<std::string> found;
  for (const Path& inner : folder.folders()) found.push_back(toText(inner.filename()) + "/");
  for (const auto& [extension, files] : by_extension) {
    if (files.size() > 3) found.push_back(concat(groupedText(files.size()), " *", extension));
    for (size_t i = 0; i < files.size() && files.size() <= 3; ++i)
      found.push_back(toText(files[i].filename()));
  }
  constexpr size_t kMostShown = 20;
  if (found.size() > kMostShown) {
    found.resize(kMostShown);
    found.emplace_back("...");
  }
  return found.empty() ? "The folder is empty." : concat("It holds: ", join(found, ", "), ".");
}

}  // namespace tsdf
