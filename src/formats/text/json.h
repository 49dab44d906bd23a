#pragma once

#include <concepts>
#include <optional>
#include <variant>

#include "base/text.h"
#include "rules/vec3.h"

namespace tsdf {

/// A JSON value. nlohmann/json does the reading and writing, from the one file that includes it.
class Json {
 public:
  using List = std::vector<Json>;
  /// In the order given.
  using Object = std::vector<std::pair<std::string, Json>>;
  using Value = std::variant<std::nullptr_t, bool, int64_t, double, std::string, List, Object>;

  // NOLINTBEGIN(google-explicit-constructor): a report reads best as nested braces.
  Json() = default;
  template <std::integral T>
  Json(T number)
      : value_(static_cast<std::conditional_t<std::same_as<T, bool>, bool, int64_t>>(number)) {}
  Json(double number) : value_(number) {}
  Json(const char* text) : value_(std::string(text)) {}
  Json(std::string text) : value_(std::move(text)) {}
  Json(const Path& path) : value_(toText(path)) {}
  Json(List list) : value_(std::move(list)) {}
  Json(Object object) : value_(std::move(object)) {}
  Json(Double3 vector) : value_(List{vector.x, vector.y, vector.z}) {}
  Json(const std::vector<std::string>& texts) : value_(List(texts.begin(), texts.end())) {}
  template <typename T>
  Json(const std::optional<T>& maybe) : Json(maybe ? Json(*maybe) : Json()) {}
  // NOLINTEND(google-explicit-constructor)

  /// Throws InputError, starting with `where`, as do the accessors for a value of another type.
  static Json parse(std::string_view text, const std::string& where);
  /// Bytes that are not UTF-8, as in some file names, become U+FFFD.
  [[nodiscard]] std::string dump() const;

  [[nodiscard]] const Value& value() const { return value_; }
  /// Null if this is no object, or has no such key, or null there.
  [[nodiscard]] const Json* find(std::string_view key) const;
  [[nodiscard]] const Json& at(std::string_view key) const;
  [[nodiscard]] const List& list() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] double number() const;
  /// All the numbers of nested lists, in order.
  [[nodiscard]] std::vector<double> numbers() const;
  /// The file and the keys that lead here.
  [[nodiscard]] const std::string& where() const { return where_; }

 private:
  friend struct JsonConverter;

  template <typename T>
  const T& as(const char* expected) const;

  Value value_;
  std::string where_;
};

}  // namespace tsdf
