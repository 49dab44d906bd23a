#pragma once

// Options by name, as text. The command line, config files and Python all give them this way, so
// each option is declared, explained and checked in one place.

#include <map>
#include <optional>
#include <span>

#include "frames/settings.h"
#include "rules/vec3.h"

namespace tsdf {

struct Option {
  std::string_view name;
  /// What the help calls its value; empty for a switch. In a config file, a value called FILE or
  /// DIR is relative to that file.
  std::string_view value;
  std::string_view help;
  char letter = 0;
  bool repeatable = false;
};

constexpr std::string_view kBoxValue = "X0,Y0,Z0,X1,Y1,Z1";

enum class Sign : uint8_t { kAny, kNotNegative, kPositive };

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
};

/// The getters throw InputError, naming the option and where it was set, for a bad value.
class OptionValues {
 public:
  /// `origin` is how messages name this value: by default as the setting, or as "room.yaml: voxel".
  void add(const std::string& name, std::string text, const Message& origin = {});
  /// A preset suits many inputs, so what it sets is dropped in silence where it does not apply.
  void addFromPreset(const std::string& name, std::string text, const Message& origin);
  void erase(const std::string& name) { values_.erase(name); }
  /// Takes from `defaults` what is not set here.
  void fillFrom(const OptionValues& defaults);
  /// Throws InputError if both set one of the options, to different values.
  void requireAgreement(const OptionValues& other, const OptionGroup& group) const;

  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  /// Whether the user set it, and not a preset.
  [[nodiscard]] bool isOwn(std::string_view name) const {
    return has(name) && !values_.find(name)->second.is_from_preset;
  }
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  /// All the values of an option that may be repeated.
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  [[nodiscard]] std::optional<Path> path(std::string_view name) const;
  [[nodiscard]] std::vector<Path> paths(std::string_view name) const;

  /// Refuses a number that is not finite or has the wrong sign.
  [[nodiscard]] std::optional<double> number(std::string_view name, Sign sign) const;
  [[nodiscard]] std::optional<int64_t> integer(std::string_view name, int64_t least,
                                               int64_t most) const;
  /// Parses a size such as 512M or 1.5G, in powers of 1024, from `least` (a whole number of M) up.
  [[nodiscard]] std::optional<size_t> bytes(std::string_view name, size_t least) const;
  /// Exactly `count` finite numbers, or none if the option is not set.
  [[nodiscard]] std::vector<double> numbers(std::string_view name, size_t count) const;

  /// All the numbers of an option that may be repeated, or hold a list. Each must be above 0.
  [[nodiscard]] std::vector<double> positiveNumbers(std::string_view name) const;
  [[nodiscard]] std::optional<Double3> point(std::string_view name) const;
  [[nodiscard]] std::optional<Region> box(std::string_view name) const;
  template <typename Enum>
  [[nodiscard]] std::optional<Enum> choice(std::string_view name) const {
    const std::optional<std::string> word = text(name);
    return word ? std::optional(parseName<Enum>(lowerCase(*word), origin(name))) : std::nullopt;
  }

  [[noreturn]] void refuse(std::string_view name, std::string_view expected) const;

 private:
  struct Value {
    std::vector<std::string> texts;
    Message origin;
    bool is_from_preset = false;
  };

  [[nodiscard]] const Message& origin(std::string_view name) const {
    return values_.find(name)->second.origin;
  }

  std::map<std::string, Value, std::less<>> values_;
};

/// The program's wording of a setting: "--max-depth 4".
std::string asFlag(const Setting& setting);

/// The option of that name, or null.
const Option* findOption(std::span<const OptionGroup> groups, std::string_view name);
/// The name that is the fewest edits away, or an empty one if none is near.
std::string nearestName(std::span<const OptionGroup> groups, std::string_view name);

/// Reads a YAML file whose keys are names of options. Throws InputError for any other key.
OptionValues readConfig(const Path& file, std::span<const OptionGroup> groups);
/// The same for the text of such a file.
OptionValues parseConfig(const std::string& content, const Path& file,
                         std::span<const OptionGroup> groups);

}  // namespace tsdf
