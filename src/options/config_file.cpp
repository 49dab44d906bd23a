#include "options/config_file.h"

#include "base/file.h"
#include "formats/text/text_file.h"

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
  if (option.value == "FILE" || option.value == "DIR") return !text.empty();
  return option.value.starts_with("FILE|") && !isNumberList(text);
}

}  // namespace

OptionValues readConfig(const Path& file, std::span<const OptionGroup> groups) {
  return parseConfig(readYamlText(file), file, groups);
}

OptionValues parseConfig(const std::string& content, const Path& file,
                         std::span<const OptionGroup> groups) {
  return optionsIn(parseYaml(content, file), file, groups);
}

OptionValues optionsIn(const YAML::Node& map, const Path& file,
                       std::span<const OptionGroup> groups) {
  if (!map.IsMap() && !map.IsNull()) {
    throw InputError(
        concat(placeOf(map, file),
               ": this is not a list of options. Write one `option: value` on each line."));
  }
  OptionValues values;
  for (const auto& entry : map) {
    const std::string& key = entry.first.Scalar();
    const std::string where = placeOf(entry.first, file);
    const Option* option = findOption(groups, key);
    if (option == nullptr && key == "save-poses") {
      throw InputError(Message(where,
                               ": a file that comes with data cannot name an output. Remove this "
                               "line, and pass {save-poses} yourself if you want the poses."));
    }
    if (option == nullptr || key == "config") {
      const std::string nearest = nearestName(groups, key);
      throw InputError(concat(where, ": the key ", quotedText(key), " cannot be set here. ",
                              nearest.empty() ? "The keys are the names of options."
                                              : concat("Did you mean '", nearest, "'?")));
    }
    if (values.has(key)) throw InputError(concat(where, ": '", key, "' is set twice. Keep one."));
    const std::string origin = concat(where, ": ", key);
    std::vector<std::string> texts = scalarsOf(entry.second, origin);
    if (!option->repeatable) texts = {join(texts, ",")};
    for (const std::string& text : texts) {
      values.add(key, namesPath(*option, text) ? toText(file.parent_path() / pathOf(text)) : text,
                 origin);
    }
  }
  return values;
}

}  // namespace tsdf
