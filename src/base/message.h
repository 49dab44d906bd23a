#pragma once

#include <variant>

#include "base/text.h"
#include "tsdf/errors.h"

namespace tsdf {

/// A setting that a message names, such as "max-depth", and any value that it advises.
struct Setting {
  std::string name;
  std::string value{};

  friend auto operator<=>(const Setting&, const Setting&) = default;
};

/// How a front end names a setting: as a flag, a keyword or a field.
using Wording = std::string (*)(const Setting&);

/// The text of an error or a warning. The settings in it are data, which each front end words.
class detail::Message {
 public:
  Message() = default;
  /// Joins the parts as concat() does. In a string literal, `{voxel}` and `{voxel 0.01}` stand for
  /// a Setting. Any other string may come from a user, and stays text.
  template <typename... Parts>
  explicit(sizeof...(Parts) > 1) Message(const Parts&... parts) {
    (append(parts), ...);
  }

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  [[nodiscard]] std::string text(Wording wording) const;
  friend auto operator<=>(const Message&, const Message&) = default;

 private:
  template <typename Part>
  void append(const Part& part) {
    static_assert(!std::is_pointer_v<Part>, "Make it a Message or a std::string");
    if constexpr (std::is_array_v<Part>) {
      appendLiteral(part);
    } else {
      appendText(toText(part));
    }
  }
  void append(const Setting& setting) { parts_.emplace_back(setting); }
  void append(const Message& message);
  void appendLiteral(std::string_view literal);
  void appendText(std::string_view text);

  std::vector<std::variant<std::string, Setting>> parts_;
};
using detail::Message;

/// The program's wording: "--max-depth 4".
std::string asFlag(const Setting& setting);
/// The library's wording, which Error::what() has: "voxel_size_m", "BackendKind::kCpu".
std::string asField(const Setting& setting);

/// Runs `body`, and puts `start` before the message of any InputError that it throws.
template <typename Body>
auto withErrorsStarting(const Message& start, const Body& body) {
  try {
    return body();
  } catch (const InputError& error) {
    throw InputError(Message(start, error.message()));
  }
}

}  // namespace tsdf
