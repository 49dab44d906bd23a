#include "pipeline/options/config_file.h"

#include <set>

#include "base/file.h"
#include "base/message.h"

namespace tsdf {
namespace {

std::vector<std::string> scalarsOf(const YAML::Node& node, const std::string& origin,
                                   int depth = 0) {
  if (node.IsScalar()) return {node.Scalar()};
  // Two levels hold a matrix; more is a mistake.
  if (!node.IsSequence() || node.size() == 0 || depth == 2) {
    throw InputError(origin + ": there is no value. Write it after the colon, on the same line.");
  }
  std::vector<std::string> all;
  for (const YAML::Node& item : node) {
    for (std::string& scalar : scalarsOf(item, origin, depth + 1)) all.push_back(std::move(scalar));
  }
  return all;
}

/// A file may be named where numbers would do too, as in `intrinsics: 525,525,320,240`.
bool namesPath(const Option& option, const std::string& text) {
  if (option.value_name == "FILE" || option.value_name == "DIR") return !text.empty();
  return option.value_name.starts_with("FILE|") && !isNumberList(text);
}

[[noreturn]] void refuseKey(const std::string& key, const std::string& where,
                            const OptionTable& table) {
  if (key == "save-poses") {
    throw InputError(Message(where,
                             ": a file that comes with data cannot name an output. Remove this "
                             "line, and pass {save-poses} yourself if you want the poses."));
  }
  const std::string nearest = table.nearestName(key);
  throw InputError(concat(where, ": the key ", quotedText(key), " cannot be set here. ",
                          nearest.empty() ? "The keys are the names of options."
                                          : concat("Did you mean '", nearest, "'?")));
}

}  // namespace

void fillFromYaml(const YAML::Node& map, const Path& file, OptionTable& table,
                  const KeyFilter& passes_over, bool is_preset, const std::optional<Path>& folder) {
  if (!map.IsMap() && !map.IsNull()) {
    throw InputError(
        concat(placeOf(map, file),
               ": this is not a list of options. Write one `option: value` on each line."));
  }
  std::set<std::string> seen;
  for (const auto& entry : map) {
    const std::string& key = entry.first.Scalar();
    const std::string where = placeOf(entry.first, file);
    if (!seen.insert(key).second)
      throw InputError(concat(where, ": '", key, "' is set twice. Keep one."));
    if (key != "config" && passes_over && passes_over(key)) continue;
    const Option* option = table.find(key);
    if (option == nullptr || key == "config") refuseKey(key, where, table);
    if (table.given().has(key)) continue;

    std::vector<std::string> texts = scalarsOf(entry.second, concat(where, ": ", key));
    if (!option->is_repeatable) texts = {join(texts, ",")};
    std::vector<OptionValue> values;
    values.reserve(texts.size());
    for (const std::string& text : texts)
      values.emplace_back(namesPath(*option, text)
                              ? toText(folder.value_or(file.parent_path()) / pathOf(text))
                              : text);
    table.set(key, values, {where, is_preset});
  }
}

void fillFromFile(const Path& file, OptionTable& table, const KeyFilter& passes_over) {
  fillFromYaml(parseYaml(readYamlText(file), file), file, table, passes_over);
}

}  // namespace tsdf
