#include "pipeline/suites/suite_file.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/verdict.h"
#include "base/file.h"
#include "io/text/text_file.h"
#include "pipeline/options/config_file.h"
#include "pipeline/options/option_tables.h"
#include "surface/model_making.h"

namespace tsdf {
namespace {

constexpr size_t kMostCases = 10'000;

class SuiteReader {
 public:
  SuiteReader(const Path& file, const Path& data)
      : file_(file), data_(data.empty() ? file.parent_path() : data) {}

  std::vector<SuiteCase> read() {
    const YAML::Node root = parseYaml(readYamlText(file_), file_);
    requireKeys(root, {"options", "limits", "expect", "cases"});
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
      if (suite.back().hasReference()) claimReference(entry.first, suite.back());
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
    for (const char* key : {"options", "limits", "expect"}) {
      if (root[key] && YAML::Dump(root[key]).size() > kMostYamlBytes / cases) {
        refuse(root[key], concat("with a copy for each case, `", key, "` takes over ",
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
    if (map[key]) fillFromYaml(map[key], file_, table, {}, false, data_);
  }

  [[nodiscard]] Path pathIn(const YAML::Node& node, const Path& folder) const {
    if (!node.IsScalar() || node.Scalar().empty())
      refuse(node, "this is not a path. Write one after the colon");
    return (folder / pathOf(node.Scalar())).lexically_normal();
  }

  [[nodiscard]] SuiteCase readCase(const YAML::Node& name, const YAML::Node& body,
                                   const YAML::Node& common) const {
    SuiteCase item{name.Scalar()};
    if (item.name.empty() ||
        std::ranges::any_of(item.name, [](uint8_t letter) { return letter < ' '; }))
      refuse(name, "a case needs a name on one line. Give it one");
    requireKeys(body, {"dataset", "options", "expect", "truth", "hold-out", "against", "format",
                       "map", "reference", "limits"});
    if (!body["dataset"] || body["dataset"].IsNull())
      refuse(name, "the case has no dataset. Add `dataset: PATH`");
    if (!body["dataset"].IsSequence() || body["dataset"].size() == 0)
      item.datasets = {pathIn(body["dataset"], data_)};
    for (const YAML::Node& dataset : body["dataset"])
      item.datasets.push_back(pathIn(dataset, data_));
    readOptions(body, common, item);
    readExpectations(body["expect"], item.expected);
    readExpectations(common["expect"], item.expected);
    readProducts(body, item);
    if (body["reference"]) {
      readReference(body, common, item);
    } else if (item.expected.empty()) {
      refuse(name,
             "the case has no reference and expects nothing, so it cannot fail. Add `reference: "
             "PATH`, "
             "or bounds such as `expect: {frames_lost: {max: 0}}`");
    } else if (body["limits"]) {
      refuse(body["limits"],
             "`limits` are for comparing with a `reference`, and there is none. Put bounds on "
             "figures under `expect`");
    }
    return item;
  }

  void readOptions(const YAML::Node& body, const YAML::Node& common, SuiteCase& item) const {
    OptionTable options = caseTableOf(item.options, item.evaluation);
    if (const YAML::Node every = body["hold-out"])
      options.set("hold-out", {every.Scalar()}, {placeOf(every, file_)});
    fillFrom(body, "options", options);
    fillFrom(common, "options", options);
    applyConfigAndPreset(options, item.options);
  }

  void readProducts(const YAML::Node& body, SuiteCase& item) const {
    if (body["truth"]) item.truth = pathIn(body["truth"], data_);
    if (body["against"]) item.against = pathIn(body["against"], data_);
    if (body["against"] && item.options.hold_out > 0)
      refuse(body["against"],
             "`against` and `hold-out` both give the frames to score against. Keep one");
    if (const YAML::Node format = body["format"]) {
      const std::vector<std::string> formats = {"ply", "obj", "stl", "glb", "html", "vtp"};
      item.format = lowerCase(format.Scalar().substr(format.Scalar().starts_with('.') ? 1 : 0));
      if (std::ranges::count(formats, *item.format) == 0)
        refuse(format, "this is no format of a model. Write one of " + join(formats, ", "));
    }
    if (const YAML::Node map = body["map"]) {
      GivenOptions given;
      OptionTable({{"", {switchOption("map", item.wants_map, "")}}}, given)
          .set("map", {map.Scalar()}, {placeOf(map, file_)});
    }
    item.wants_model = !item.expected.empty() || body["truth"] || body["against"] || item.format;
    ModelOptions any;
    for (const OptionGroup& group : {shapeRows(any), placementRows(any)}) {
      for (const Option& option : group.options) {
        if (const GivenOptions::Origin* origin = item.options.given.origin(option.name))
          (origin->is_preset ? item.has_preset_model : item.wants_model) = true;
      }
    }
  }

  void readReference(const YAML::Node& body, const YAML::Node& common, SuiteCase& item) const {
    item.digest = Hash::parse(body["reference"].Scalar());
    if (!item.digest) item.reference = pathIn(body["reference"], file_.parent_path());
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
  }

  /// A figure that is in `expected` already keeps its bounds.
  void readExpectations(const YAML::Node& map, std::vector<Expectation>& expected) const {
    if (!map || map.IsNull()) return;
    if (!map.IsMap())
      refuse(
          map,
          "this is not a list of figures. Write a line such as `frames_lost: {max: 0}` for each");
    std::set<std::string> earlier;
    for (const Expectation& bounds : expected) earlier.insert(bounds.name);
    std::set<std::string> seen;
    for (const auto& entry : map) {
      const std::string& name = entry.first.Scalar();
      if (!seen.insert(name).second)
        refuse(entry.first, concat(quotedText(name), " is set twice. Keep one"));
      Expectation bounds = readBounds(entry.first, entry.second);
      if (!earlier.contains(name)) expected.push_back(std::move(bounds));
    }
  }

  [[nodiscard]] Expectation readBounds(const YAML::Node& name, const YAML::Node& body) const {
    Expectation bounds{.name = name.Scalar(), .place = placeOf(name, file_)};
    if (body.IsScalar()) {
      bounds.min = bounds.max = boundIn(body, bounds.name);
      return bounds;
    }
    if (!body.IsMap() || body.size() == 0)
      refuse(name, concat(quotedText(bounds.name),
                          " has no bounds. Write `{max: N}`, `{min: N}`, both, or one value"));
    if (!isKnownFigure(bounds.name)) refuseNesting(bounds.name, body);
    requireKeys(body, {"min", "max"});
    if (body["min"]) bounds.min = boundIn(body["min"], bounds.name);
    if (body["max"]) bounds.max = boundIn(body["max"], bounds.name);
    if (bounds.min && bounds.max && *bounds.min > *bounds.max)
      refuse(name, "`min` is above `max`, so nothing can pass. Swap them");
    return bounds;
  }

  void refuseNesting(const std::string& group, const YAML::Node& body) const {
    for (const auto& entry : body) {
      const std::string& key = entry.first.Scalar();
      if (key == "min" || key == "max") continue;
      refuse(entry.first,
             concat(quotedText(key), " is neither `min` nor `max`. If it is a figure, ",
                    "join the names with a dot: ", quotedText(concat(group, ".", key))));
    }
  }

  [[nodiscard]] double boundIn(const YAML::Node& node, const std::string& figure) const {
    const double bound = numberIn(node);
    if (isShare(figure) && (bound < 0 || bound > 1)) {
      refuse(node, concat(quotedText(figure), " is a share from 0 to 1, so ", bound,
                          " is no bound for it. For 80%, write 0.8"));
    }
    return bound;
  }

  [[nodiscard]] double numberIn(const YAML::Node& node) const {
    if (bool is_on = false; !parseNumber(node.Scalar()) && YAML::convert<bool>::decode(node, is_on))
      return is_on ? 1 : 0;
    const std::optional<double> number = parseNumber(node.Scalar());
    if (!number || !std::isfinite(*number)) {
      refuse(
          node,
          concat(quotedText(node.Scalar()),
                 " is not a number. Write lengths in metres and shares from 0 to 1, with no unit"));
    }
    return *number;
  }

  const Path& file_;
  Path data_;
  /// The name of the case that has each reference.
  std::map<int, std::string> digest_owners_;
  std::map<Path, std::string> file_owners_;
};

}  // namespace

bool SuiteCase::isByDigest() const { return digest || extensionOf(reference) == ".digest"; }

Path SuiteCase::figuresFile() const {
  return reference.empty() || isByDigest() ? Path() : Path(reference).concat(".figures");
}

std::vector<SuiteCase> readSuite(const Path& file, const Path& data) {
  return SuiteReader(file, data).read();
}

void replaceDigest(const Path& file, const SuiteCase& item, const Hash& digest) {
  if (replaceDigitsInYaml(file, item.reference_offset, item.digest.value_or(Hash{}).text(),
                          digest.text()))
    return;
  throw InputError(concat(file, ": the digest of '", item.name, "' could not be replaced. Write ",
                          digest.text(), " there yourself."));
}

}  // namespace tsdf
