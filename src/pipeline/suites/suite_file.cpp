#include "pipeline/suites/suite_file.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/verdict.h"
#include "base/file.h"
#include "io/text/text_file.h"
#include "pipeline/options/config_file.h"
#include "pipeline/options/option_tables.h"

namespace tsdf {
namespace {

constexpr size_t kMostCases = 10'000;

class SuiteReader {
 public:
  explicit SuiteReader(const Path& file) : file_(file) {}

  std::vector<SuiteCase> read() {
    const YAML::Node root = parseYaml(readYamlText(file_), file_);
    requireKeys(root, {"options", "limits", "cases"});
    const YAML::Node cases = root["cases"];
    if (!cases || !cases.IsMap() || cases.size() == 0)
      refuse(root, "there are no cases. Write `cases:`, and below it each one's name and a colon");
    requireWithinLimits(root);
    std::vector<SuiteCase> suite;
    std::set<std::string> names;
    for (const auto& entry : cases) {
      suite.push_back(readCase(entry.first, entry.second, root));
      if (!names.insert(suite.back().name).second)
        refuse(entry.first, "there is a case of this name already. Rename one");
      claimReference(entry.first, suite.back());
    }
    return suite;
  }

 private:
  [[noreturn]] void refuse(const YAML::Node& node, const std::string& fault) const {
    throw InputError(concat(placeOf(node, file_), ": ", fault, "."));
  }

  void requireWithinLimits(const YAML::Node& root) const {
    const size_t cases = root["cases"].size();
    if (cases > kMostCases) {
      refuse(root["cases"], concat("there are ", groupedText(cases), " cases, and the limit is ",
                                   groupedText(kMostCases), ". Split the suite"));
    }
    for (const char* key : {"options", "limits"}) {
      if (root[key] && YAML::Dump(root[key]).size() > kMostYamlBytes / cases) {
        refuse(root[key], concat("with a copy for each case, the ", key, " take over ",
                                 kMostYamlBytes >> 20, " MiB. Split the suite"));
      }
    }
  }

  /// An alias of a digest has the offset of the digest that it repeats.
  void claimReference(const YAML::Node& name, const SuiteCase& item) {
    std::error_code error;
    const Path real =
        std::filesystem::weakly_canonical(std::filesystem::absolute(item.reference, error), error);
    const std::string& owner =
        item.digest ? digest_owners_.emplace(item.reference_offset, item.name).first->second
                    : file_owners_.emplace(error ? item.reference : real, item.name).first->second;
    if (owner == item.name) return;
    refuse(name, concat("the cases ", quotedText(owner), " and ", quotedText(item.name),
                        " share a reference, so accepting one would change the other. Give each ",
                        item.digest ? "its own digits, with no alias" : "its own file"));
  }

  void requireKeys(const YAML::Node& map, const std::vector<std::string>& known) const {
    const std::string keys = join(known, ", ");
    if (!map.IsMap()) refuse(map, "this is not a list of `key: value`. The keys here are " + keys);
    std::set<std::string> seen;
    for (const auto& entry : map) {
      const std::string& key = entry.first.Scalar();
      if (std::ranges::find(known, key) == known.end())
        refuse(entry.first,
               concat("the key ", quotedText(key), " cannot be set here. The keys are ", keys));
      if (!seen.insert(key).second)
        refuse(entry.first, concat("'", key, "' is set twice. Keep one"));
    }
  }

  void fillFrom(const YAML::Node& map, const char* key, OptionTable& table) const {
    if (map[key]) fillFromYaml(map[key], file_, table);
  }

  [[nodiscard]] Path pathIn(const YAML::Node& node) const {
    if (!node.IsScalar() || node.Scalar().empty())
      refuse(node, "this is not a path. Write one after the colon");
    return (file_.parent_path() / pathOf(node.Scalar())).lexically_normal();
  }

  [[nodiscard]] SuiteCase readCase(const YAML::Node& name, const YAML::Node& body,
                                   const YAML::Node& common) const {
    SuiteCase item{name.Scalar()};
    if (item.name.empty() ||
        std::ranges::any_of(item.name, [](uint8_t letter) { return letter < ' '; }))
      refuse(name, "a case needs a name on one line. Give it one");
    requireKeys(body, {"dataset", "options", "reference", "limits"});
    for (const char* key : {"dataset", "reference"}) {
      if (!body[key] || body[key].IsNull())
        refuse(name, concat("the case has no ", key, ". Add `", key, ": PATH`"));
    }
    if (!body["dataset"].IsSequence() || body["dataset"].size() == 0)
      item.datasets = {pathIn(body["dataset"])};
    for (const YAML::Node& dataset : body["dataset"]) item.datasets.push_back(pathIn(dataset));
    OptionTable options = contentTableOf(item.options);
    options.add("", presetRow(item.options));
    fillFrom(body, "options", options);
    fillFrom(common, "options", options);
    applyConfigAndPreset(options, item.options);

    item.digest = Hash::parse(body["reference"].Scalar());
    if (!item.digest) item.reference = pathIn(body["reference"]);
    item.reference_offset = body["reference"].Mark().pos;
    GivenOptions given;
    OptionTable limits({limitRows(item.limits)}, given);
    fillFrom(body, "limits", limits);
    for (const Option& option : limits.groups()[0].options) {
      if (item.isByDigest() && given.has(option.name) && option.name != "no-color")
        refuse(body["limits"], concat("a digest is equal or not, so `", option.name,
                                      "` cannot apply. Use a .tsdf reference"));
    }
    fillFrom(common, "limits", limits);
    return item;
  }

  const Path& file_;
  /// The name of the case that has each reference.
  std::map<int, std::string> digest_owners_;
  std::map<Path, std::string> file_owners_;
};

}  // namespace

bool SuiteCase::isByDigest() const { return digest || extensionOf(reference) == ".digest"; }

std::vector<SuiteCase> readSuite(const Path& file) { return SuiteReader(file).read(); }

void replaceDigest(const Path& file, const SuiteCase& item, const Hash& digest) {
  if (replaceDigitsInYaml(file, item.reference_offset, item.digest.value_or(Hash{}).text(),
                          digest.text()))
    return;
  throw InputError(concat(file, ": the digest of '", item.name, "' could not be replaced. Write ",
                          digest.text(), " there yourself."));
}

}  // namespace tsdf
