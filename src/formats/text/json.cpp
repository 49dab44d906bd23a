#include "formats/text/json.h"

#include <nlohmann/json.hpp>

#include "tsdf/errors.h"

namespace tsdf {

struct JsonConverter {
  using Library = nlohmann::ordered_json;
  static constexpr int kMaxNesting = 64;

  static Library toLibrary(const Json& json) {
    return std::visit(
        []<typename T>(const T& value) {
          if constexpr (std::same_as<T, Json::List>) {
            Library list = Library::array();
            for (const Json& item : value) list.push_back(toLibrary(item));
            return list;
          } else if constexpr (std::same_as<T, Json::Object>) {
            Library object = Library::object();
            for (const auto& [key, item] : value) object[key] = toLibrary(item);
            return object;
          } else {
            return Library(value);
          }
        },
        json.value_);
  }

  static Json fromLibrary(const Library& value, const std::string& where, bool is_root) {
    Json json;
    if (value.is_boolean()) json = value.get<bool>();
    if (value.is_number()) json = value.get<double>();
    if (value.is_string()) json = value.get<std::string>();
    const std::string prefix = is_root ? where + ": " : where;
    if (value.is_array()) {
      Json::List list;
      for (const Library& item : value) {
        list.push_back(fromLibrary(item, concat(prefix, "[", list.size(), "]"), false));
      }
      json = std::move(list);
    }
    if (value.is_object()) {
      Json::Object object;
      for (auto item = value.begin(); item != value.end(); ++item) {
        const std::string inner = concat(prefix, is_root ? "" : ".", item.key().substr(0, 40));
        object.emplace_back(item.key(), fromLibrary(item.value(), inner, false));
      }
      json = std::move(object);
    }
    json.where_ = where;
    return json;
  }
};

Json Json::parse(std::string_view text, const std::string& where) {
  using Library = JsonConverter::Library;
  const auto limit_nesting = [&](int depth, Library::parse_event_t /*event*/, Library& /*value*/) {
    if (depth <= JsonConverter::kMaxNesting) return true;
    throw InputError(where + ": the JSON is nested too deeply. Check that it is the right file.");
  };
  try {
    return JsonConverter::fromLibrary(Library::parse(text, limit_nesting, true, true), where, true);
  } catch (const Library::exception& error) {
    const std::string_view what = error.what();
    throw InputError(concat(where, ": the file is not valid JSON: ",
                            what.substr(what.find("] ") + 2, 200), ". Correct it there."));
  }
}

std::string Json::dump() const {
  return JsonConverter::toLibrary(*this).dump(2, ' ', false,
                                              JsonConverter::Library::error_handler_t::replace);
}

template <typename T>
const T& Json::as(const char* expected) const {
  if (const T* value = std::get_if<T>(&value_)) return *value;
  throw InputError(concat(where_, ": the value is not ", expected, ". Correct it."));
}

const Json* Json::find(std::string_view key) const {
  if (const auto* object = std::get_if<Object>(&value_)) {
    for (const auto& [name, item] : *object) {
      if (name == key && !std::holds_alternative<std::nullptr_t>(item.value_)) return &item;
    }
  }
  return nullptr;
}

const Json& Json::at(std::string_view key) const {
  if (const Json* item = find(key)) return *item;
  throw InputError(concat(where_, ": the key \"", key, "\" is missing. Add it."));
}

const Json::List& Json::list() const { return as<List>("a list"); }

const std::string& Json::text() const { return as<std::string>("a string"); }

double Json::number() const { return as<double>("a number"); }

std::vector<double> Json::numbers() const {
  if (!std::holds_alternative<List>(value_)) return {number()};
  std::vector<double> all;
  for (const Json& item : list()) {
    const std::vector<double> inner = item.numbers();
    all.insert(all.end(), inner.begin(), inner.end());
  }
  return all;
}

}  // namespace tsdf
