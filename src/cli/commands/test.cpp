#include <algorithm>
#include <set>
#include <sstream>

#include "analysis/comparison_pictures.h"
#include "cli/commands/shared_steps.h"
#include "formats/geometry/grid_file.h"
#include "formats/image/jpeg_encoder.h"
#include "regression/difference_file.h"
#include "regression/digest_file.h"
#include "regression/field_file.h"
#include "regression/suite_file.h"
#include "regression/suite_page.h"
#include "store/volume_file.h"

namespace tsdf {
namespace {

constexpr int kPagePictureWidth = 640;

/// Fuses one case of a suite, and holds it against its reference or accepts it.
class CaseRun {
 public:
  CaseRun(const SuiteCase& item, const Arguments& arguments, bool accepts)
      : item_(item),
        accepts_(accepts),
        arguments_(arguments),
        suite_(arguments.paths[0]),
        volume_(temporaryPathIn(arguments.options.path("scratch").value_or(
                                    std::filesystem::temp_directory_path()))
                    .concat(".tsdf")) {}
  CaseRun(const CaseRun&) = delete;
  CaseRun& operator=(const CaseRun&) = delete;
  ~CaseRun() {
    std::error_code ignored;
    std::filesystem::remove(volume_, ignored);
  }

  /// An error ends only this case.
  ExitStatus run(CaseResult& result, Json& json) {
    const Stopwatch watch;
    ExitStatus status = kDone;
    try {
      status = fuseAndJudge();
    } catch (const InputError& error) {
      status = endWith(error, kBadInput);
    } catch (const ResourceError& error) {
      status = endWith(error, kOutOfResources);
    } catch (const std::filesystem::filesystem_error& error) {
      status = endWith(InputError(concat(error.path1(), ": ", lowerCase(error.code().message()),
                                         ". Check the path.")),
                       kBadInput);
    }
    result_.test.seconds = watch.seconds();
    result_.test.details = log_.str() + figures_.text();
    if (status != kDone) result_.test.failure = withCauses(result_.summary, result_.causes);
    figures_.set("name", item_.name);
    figures_.set("outcome", lowerCase(result_.outcome));
    figures_.set("summary", result_.summary);
    figures_.set("causes", result_.causes);
    figures_.set("passed", status == kDone);
    figures_.set("seconds", result_.test.seconds);
    json = figures_.json();
    result = std::move(result_);
    return status;
  }

 private:
  ExitStatus endWith(const Error& error, ExitStatus status) {
    result_.test.is_error = true;
    conclude("ERROR", error.message().text(asFlag));
    return status;
  }

  void conclude(const char* outcome, std::string summary) {
    result_.outcome = outcome;
    result_.summary = std::move(summary);
  }

  ExitStatus fuseAndJudge() {
    const bool is_missing = !item_.digest && !std::filesystem::exists(item_.reference);
    if (is_missing && !accepts_) {
      conclude("FAILED",
               concat("there is no reference ", item_.reference, ". Make it with --accept"));
      return kComparisonFailed;
    }
    if (!fuse()) return kInterrupted;
    if (accepts_) {
      accept(is_missing);
      return kDone;
    }
    const bool passed = item_.isByDigest() ? judgeByDigest() : judgeByField();
    return passed ? kDone : kComparisonFailed;
  }

  bool fuse() {
    Arguments fusion{item_.datasets, item_.options, arguments_.memory};
    fusion.options.add("volume", toText(volume_), "the case's volume");
    for (const char* name : {"backend", "scratch"}) {
      if (const auto text = arguments_.options.text(name)) fusion.options.add(name, *text);
    }
    Console console(log_, log_, false);
    Report report;
    const ExitStatus status = fuseToFiles(fusion, report, console);
    console.showWarnings();
    for (const char* key : {"backend", "digest", "color_digest"})
      figures_.set(key, report.json().value(key, Json()));
    if (status != kDone) conclude("ERROR", "interrupted");
    return status == kDone;
  }

  [[nodiscard]] Digests digests() const {
    const VolumeFile file(volume_);
    return Digests::of(file.header(), summarize(*file.blocks(), file.header().settings));
  }

  bool judgeByDigest() {
    const Digests wanted = item_.digest ? Digests{*item_.digest} : readDigestFile(item_.reference);
    const Digests found = digests();
    const bool same_distances = wanted.distances == found.distances;
    const bool passed =
        same_distances && (!wanted.colors || !item_.limits.color || wanted.colors == found.colors);
    figures_.line("digest", concat("reference ", wanted.distances.text(), ", result ",
                                   found.distances.text()));
    conclude(passed ? "ok" : "FAILED",
             passed           ? "equal"
             : same_distances ? "only colours changed; the limit no-color allows for that"
                              : "the digest changed");
    if (passed) return true;
    result_.causes =
        wanted.provenance && found.provenance
            ? causesOfDifference(*wanted.provenance, *found.provenance, true, sides())
            : std::vector<std::string>{"a bare digest cannot tell; a .digest file would"};
    addPicture("result", [&] {
      return pictureOf(openField(volume_, arguments_.memory), kPagePictureWidth, arguments_.memory);
    });
    return false;
  }

  bool judgeByField() {
    const auto as_key = [](const Setting& setting) { return "the limit " + setting.name; };
    const MemoryBudget memory =
        arguments_.memory.followedBy(mostBytesToCompare(std::array{item_.reference, volume_}, {}));
    const Verdict verdict = judge(openField(item_.reference, memory), openField(volume_, memory),
                                  item_.limits, memory, as_key, sides());
    figures_.line("sides", concat("A is the reference ", item_.reference, ", and B the result"));
    reportVerdict(verdict, figures_);
    conclude(verdict.result.passed ? "ok" : "FAILED", verdictText(verdict.result));
    result_.causes = verdict.result.causes;
    if (verdict.result.passed) return true;
    std::optional<ComparisonPictures> pictures;
    addPicture("reference", [&] {
      return pictures.emplace(verdict, kPagePictureWidth, arguments_.memory).ofA();
    });
    if (!pictures) return false;
    addPicture("result", [&] { return pictures->ofB(); });
    addPicture("difference: " + differenceLegend(verdict),
               [&] { return pictures->ofDifference(); });
    return false;
  }

  static SideNames sides() { return {"the reference", "the result"}; }

  /// A picture that cannot be made does not hide the verdict.
  void addPicture(const std::string& caption, const std::function<std::optional<Image>()>& draw) {
    if (!arguments_.options.has("report")) return;
    try {
      if (const std::optional<Image> picture = draw())
        result_.pictures.push_back({caption, encodeJpeg(*picture)});
    } catch (const Error& error) {
      figures_.line("no picture", error.message().text(asFlag));
    }
  }

  /// A reference that is equal to the result, and of the same inputs, is left as it is.
  void accept(bool is_missing) {
    if (isGridPath(item_.reference)) {
      throw InputError(concat(item_.reference,
                              ": a grid comes from another tool, so it is not replaced. Name a "
                              ".tsdf or .digest file."));
    }
    if (!item_.isByDigest() && !isVolumeFile(item_.reference)) {
      throw InputError(concat(item_.reference,
                              ": this is no kind of reference. Name a .tsdf or .digest file, or "
                              "write a digest's 32 digits."));
    }
    const Digests found = digests();
    if (!is_missing && isAlready(found)) return conclude("ok", "equal");
    if (item_.digest) {
      replaceDigest(suite_, item_, found.distances);
      return conclude("accepted", concat("renewed its digest in ", suite_));
    }
    if (item_.reference.has_parent_path())
      std::filesystem::create_directories(item_.reference.parent_path());
    if (item_.isByDigest()) {
      writeFile(item_.reference, digestFileText(found));
    } else {
      requireVolumePath(item_.reference);
      const VolumeFile file(volume_);
      writeVolume(item_.reference, file.header(), *file.blocks());
    }
    conclude("accepted", concat(is_missing ? "made " : "renewed ", item_.reference));
  }

  bool isAlready(const Digests& found) {
    if (item_.digest) return item_.digest == found.distances;
    Digests old;
    try {
      if (item_.isByDigest()) {
        old = readDigestFile(item_.reference);
      } else {
        const VolumeFile file(item_.reference);
        old = Digests::of(file.header(), summarize(*file.blocks(), file.header().settings));
      }
    } catch (const InputError&) {
      return false;  // Accepting is the cure for a damaged reference.
    }
    const bool is_equal = old.distances == found.distances && old.colors == found.colors;
    if (old.provenance && found.provenance)
      result_.causes = causesOfDifference(*old.provenance, *found.provenance, !is_equal, sides());
    return is_equal && result_.causes.empty();
  }

  const SuiteCase& item_;
  bool accepts_;
  const Arguments& arguments_;
  const Path& suite_;
  Path volume_;
  std::ostringstream log_;
  Report figures_;
  CaseResult result_{{item_.name}};
};

/// The cases that the command line names, or else all.
std::vector<SuiteCase> chosenCases(const Arguments& arguments) {
  std::vector<SuiteCase> suite = readSuite(arguments.paths[0]);
  std::vector<std::string> known(suite.size());
  std::ranges::transform(suite, known.begin(), &SuiteCase::name);
  std::set<std::string> wanted;
  for (const Path& name : std::span(arguments.paths).subspan(1)) {
    if (std::ranges::find(known, toText(name)) == known.end())
      throw InputError(concat(arguments.paths[0], ": there is no case '", name,
                              "'. Use one of: ", join(known, ", "), "."));
    wanted.insert(toText(name));
  }
  std::erase_if(
      suite, [&](const SuiteCase& item) { return !wanted.empty() && !wanted.contains(item.name); });
  return suite;
}

ExitStatus listCases(const std::vector<SuiteCase>& suite, bool as_json, Console& console) {
  std::vector<std::string> names(suite.size());
  std::ranges::transform(suite, names.begin(), &SuiteCase::name);
  console.print((as_json ? jsonText({{"names", names}}) : join(names, "\n")) + "\n");
  return kDone;
}

ExitStatus runSuite(const Arguments& arguments, Console& console) {
  const OptionValues& options = arguments.options;
  const std::vector<SuiteCase> suite = chosenCases(arguments);
  if (options.flag("list")) return listCases(suite, options.flag("json"), console);
  const Path junit = options.path("junit").value_or(Path());
  const Path page = options.path("report").value_or(Path());
  std::vector<Path> inputs = {arguments.paths[0]};
  size_t name_width = 0;
  for (const SuiteCase& item : suite) {
    inputs.push_back(item.reference);
    name_width = std::max(name_width, item.name.size());
  }
  requireDistinct({junit, page}, inputs);
  for (const Path& output : {junit, page}) {
    if (!output.empty()) requireWritable(output);
  }

  ExitStatus status = kDone;
  std::vector<CaseResult> results;
  std::vector<TestCase> tests;
  Json cases = Json::array();
  for (size_t i = 0; i < suite.size() && status != kInterrupted; ++i) {
    CaseResult& result = results.emplace_back();
    const bool accepts = options.flag("accept");
    status =
        std::max(status, CaseRun(suite[i], arguments, accepts).run(result, cases.emplace_back()));
    tests.push_back(result.test);
    if (options.flag("json")) continue;
    console.print(concat(result.outcome, std::string(10 - result.outcome.size(), ' '),
                         suite[i].name, std::string(name_width + 2 - suite[i].name.size(), ' '),
                         fixedText(result.test.seconds, 2), " s  ",
                         withCauses(result.summary, result.causes), "\n"));
    (void)console.flush();
  }

  if (!junit.empty())
    writeFile(junit, junitReport(concat("tsdf_fuse.", arguments.paths[0].stem()), tests));
  if (!page.empty()) writeFile(page, suitePage(toText(arguments.paths[0].filename()), results));
  const auto passed =
      std::ranges::count_if(tests, [](const TestCase& test) { return test.failure.empty(); });
  Report report;
  report.line("result", concat(passed, " of ", countText(suite.size(), "case"), " passed"));
  if (!page.empty()) report.line("report", toText(page));
  report.set("cases", std::move(cases));
  report.set("passed", status == kDone);
  console.print(report);
  return status;
}

}  // namespace

Command testCommand() {
  return {
      "test",
      "SUITE.yaml [NAME...] [options]",
      "Run a suite of regression tests, or its named cases. The exit status is 1 if one fails.",
      "  tsdf_fuse test suite.yaml --junit results.xml --report report.html\n"
      "  tsdf_fuse test suite.yaml --accept kitchen\n",
      1,
      SIZE_MAX,
      {{"Suite",
        {{"accept", "", "make or renew the references from the results"},
         {"junit", "FILE", "the results as JUnit XML"},
         {"report", "FILE", "one HTML page with the cause, figures and pictures of each failure"},
         {"list", "", "only print the names of the cases"},
         {"scratch", "DIR",
          "where results lie while they are compared (default: the system's folder)"}}},
       machineOptions()},
      runSuite};
}

}  // namespace tsdf
