// How messages name the options, for each front end.

#include <algorithm>

#include "pipeline/options/option_tables.h"

namespace tsdf {
namespace {

/// The fields of all the options that C++ and Python have, by name.
const std::map<std::string, std::string, std::less<>>& fieldsByName() {
  static const auto fields = [] {
    std::map<std::string, std::string, std::less<>> all;
    const auto add = [&](auto options) {
      const OptionTable table = tableOf(options);
      for (const OptionGroup& group : table.groups()) {
        for (const Option& option : group.options) all.emplace(option.name, option.field);
      }
    };
    add(FuseOptions());
    add(MeshOptions());
    add(CompareOptions());
    add(EvaluateOptions());
    add(ExportOptions());
    add(SuiteOptions());
    return all;
  }();
  return fields;
}

std::string asOptionField(const Setting& setting) {
  const auto found = fieldsByName().find(setting.name);
  if (found == fieldsByName().end()) return asField(setting);
  return setting.value.empty() ? found->second : concat(found->second, " of ", setting.value);
}

/// An option that only the program has stays a flag.
std::string asKeyword(const Setting& setting) {
  if (!fieldsByName().contains(setting.name)) return asFlag(setting);
  std::string keyword = setting.name;
  std::ranges::replace(keyword, '-', '_');
  return concat("`", keyword, "`", setting.value.empty() ? "" : " ", setting.value);
}

template <Naming kNaming>
std::string asKeyOfCase(const Setting& setting) {
  FuseToFilesOptions run;
  EvaluateOptions scoring;
  const OptionTable table = caseTableOf(run, scoring);
  const Option* option = table.find(setting.name);
  if (option == nullptr) return wordingOf(kNaming)(setting);
  const std::string value = option->value_name.empty() ? "true" : setting.value;
  return concat("`", setting.name, value.empty() ? "" : ": ", value, "`");
}

}  // namespace

Wording caseWordingOf(Naming naming) {
  if (naming == Naming::kFlags) return asKeyOfCase<Naming::kFlags>;
  return naming == Naming::kKeywords ? asKeyOfCase<Naming::kKeywords>
                                     : asKeyOfCase<Naming::kFields>;
}

Wording wordingOf(Naming naming) {
  if (naming == Naming::kFlags) return asFlag;
  return naming == Naming::kKeywords ? asKeyword : asOptionField;
}

std::string messageOf(const Error& error, Naming naming) {
  return error.message().text(wordingOf(naming));
}

}  // namespace tsdf
