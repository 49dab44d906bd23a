// The keywords of the package's functions, which follow from the library's tables of options.

#include <nanobind/stl/string.h>

#include <algorithm>

#include "bindings.h"

namespace tsdf::python {
namespace {

/// The type hint, by what the help calls the option's value.
std::string hintOf(const Option& option) {
  const std::string& value = option.value_name;
  std::string choices;
  for (const std::string_view choice : option.choices)
    choices += (choices.empty() ? "\"" : ", \"") + std::string(choice) + '"';
  if (!choices.empty()) return "Literal[" + choices + "]";
  if (value.empty()) return "bool";
  if (value == "FILE" || value == "DIR") return "PathLike";
  if (value.starts_with("FILE|")) return "PathLike | AnyArray";
  if (value.starts_with("AXIS|")) return "str | AnyArray";
  if (value == "NAME") return "str";
  if (value == "NAME,...") return "str | Sequence[str]";
  if (value == "SIZE") return "Size";
  if (value.starts_with("START:")) return "slice | str";
  return value.find(',') != std::string::npos ? "AnyArray" : "float";
}

/// The name, type hint, help and group of each option that `takes` accepts.
template <typename Options>
nb::list keywordRows(const std::function<bool(const Option&)>& takes = {}) {
  Options defaults;
  const OptionTable table = tableOf(defaults);
  nb::list rows;
  for (const auto& [title, options] : table.groups()) {
    for (const Option& option : options) {
      if (takes && !takes(option)) continue;
      std::string name(option.name);
      std::ranges::replace(name, '-', '_');
      rows.append(
          nb::make_tuple(name, hintOf(option) + " | None", option.help, std::string(title)));
    }
  }
  return rows;
}

}  // namespace

nb::dict keywords() {
  nb::dict calls;
  calls["Fuse"] = keywordRows<FuseOptions>();
  calls["Compare"] = keywordRows<CompareOptions>();
  calls["Evaluate"] = keywordRows<EvaluateOptions>();
  calls["EvaluateOnFrames"] = keywordRows<EvaluateOptions>([](const Option& option) {
    constexpr std::array<std::string_view, 4> kOfSurfaces{"output", "visible-from", "cull",
                                                          "distances"};
    return std::ranges::count(kOfSurfaces, option.name) == 0;
  });
  calls["Suite"] =
      keywordRows<SuiteOptions>([](const Option& option) { return option.name != "list"; });
  calls["Model"] = keywordRows<MeshOptions>([](const Option& option) {
    return option.field.starts_with("model.") || option.name == "preset";
  });
  return calls;
}

}  // namespace tsdf::python
