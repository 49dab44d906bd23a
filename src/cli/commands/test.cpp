#include <algorithm>
#include <set>
#include <sstream>

#include "analysis/comparison_pictures.h"
#include "base/stopping.h"
#include "cli/command.h"
#include "cli/machine_options.h"
#include "cli/reporting.h"
#include "formats/geometry/grid_file.h"
#include "formats/image/jpeg_encoder.h"
#include "pipeline/fusing.h"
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
  CaseRun(const SuiteCase& item, const Arguments& arguments, const OutputCheck& reports,
          bool accepts)
      : item_(item),
        accepts_(accepts),
        arguments_(arguments),
        reports_(reports),
        suite_(arguments.paths[0]) {}

  /// An error ends only this case.
  ExitStatus run(CaseResult& result, Json& json) {
    const Stopwatch watch;
    ExitStatus status = kDone;
    try {
      status = fuseAndJudge();
    } catch (const Interrupted&) {
      status = endWith(InputError("interrupted"), kInterrupted);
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
    console_.showWarnings();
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
    if (accepts_) checkReference();
    fuse();
    if (accepts_) {
      accept(is_missing);
      return kDone;
    }
    const bool passed = item_.isByDigest() ? judgeByDigest() : judgeByField();
    return passed ? kDone : kComparisonFailed;
  }

  void fuse() {
    FusionOptions options = readFusionOptions(item_.datasets, item_.options);
    options.memory = arguments_.memory;
    options.backend = arguments_.options.choice<BackendKind>("backend").value_or(options.backend);
    options.scratch = readScratch(arguments_.options, std::filesystem::temp_directory_path() / "");
    const Observer observer = console_.observer();
    FusionPlan plan = openRun(options, item_.options, reports_, observer);
    map_ = fuseWhole(plan, options, observer);
    // Under a budget, comparing needs the memory that the blocks are in.
    if (arguments_.options.has("memory")) map_->flush();

    const VolumeSummary& summary = map_->summary();
    figures_.set("backend", nameOf(map_->backendKind()));
    figures_.set("digest", summary.digest.text());
    figures_.set("color_digest",
                 summary.colored_blocks > 0 ? Json(summary.color_digest.text()) : Json());
  }

  Digests digests() { return Digests::of(map_->header(), map_->summary()); }

  Field field() {
    return fieldOf(map_->header(), [this] { return map_->blocks(); }, map_->summary().blocks);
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
    addPicture("result", [&] { return pictureOf(field(), kPagePictureWidth, arguments_.memory); });
    return false;
  }

  bool judgeByField() {
    const auto as_key = [](const Setting& setting) { return "the limit " + setting.name; };
    // The result is taken to be as large as its reference.
    const MemoryBudget memory = arguments_.memory.followedBy(
        mostBytesToCompare(std::array{item_.reference, item_.reference}, {}));
    const Verdict verdict =
        judge(openField(item_.reference, memory), field(), item_.limits, memory, as_key, sides());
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

  /// A suite may come with data, so what it names is replaced only if that is a reference.
  void checkReference() const {
    if (item_.digest) return;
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
    if (!std::filesystem::exists(item_.reference)) return;
    checkOutput(item_.isByDigest() ? Output(item_.reference) : volumeOutput(item_.reference));
  }

  /// A reference that is equal to the result, and of the same inputs, is left as it is.
  void accept(bool is_missing) {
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
      map_->save(item_.reference);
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
  const OutputCheck& reports_;
  const Path& suite_;
  std::unique_ptr<Map> map_;
  std::ostringstream log_;
  Console console_{log_, log_, false};
  Report figures_;
  CaseResult result_{{item_.name}};
};

/// The cases that the command line names, or else all.
std::vector<SuiteCase> chosenCases(std::vector<SuiteCase> suite, const Arguments& arguments) {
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
  const std::vector<SuiteCase> all = readSuite(arguments.paths[0]);
  const std::vector<SuiteCase> suite = chosenCases(all, arguments);
  if (options.flag("list")) return listCases(suite, options.flag("json"), console);
  const Path junit = options.path("junit").value_or(Path());
  const Path page = options.path("report").value_or(Path());
  const OutputCheck reports(
      std::array{junitOutput(junit), suitePageOutput(page)},
      std::array{arguments.paths[0], options.path("config").value_or(Path())});
  for (const SuiteCase& item : all) reports.protect(item.reference);
  size_t name_width = 0;
  for (const SuiteCase& item : suite) name_width = std::max(name_width, item.name.size());

  ExitStatus status = kDone;
  std::vector<CaseResult> results;
  std::vector<TestCase> tests;
  Json cases = Json::array();
  for (size_t i = 0; i < suite.size() && status != kInterrupted; ++i) {
    CaseResult& result = results.emplace_back();
    const bool accepts = options.flag("accept");
    status = std::max(
        status, CaseRun(suite[i], arguments, reports, accepts).run(result, cases.emplace_back()));
    tests.push_back(result.test);
    if (options.flag("json")) continue;
    console.print(concat(result.outcome, std::string(10 - result.outcome.size(), ' '),
                         suite[i].name, std::string(name_width + 2 - suite[i].name.size(), ' '),
                         fixedText(result.test.seconds, 2), " s  ",
                         withCauses(result.summary, result.causes), "\n"));
    (void)console.flush();
  }

  // The cases that were run are reported even after a signal.
  const StopScope to_the_end;
  reports.protectWhatWasRead();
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
          "where blocks go that do not fit in memory (default: the system's folder)"}}},
       machineOptions()},
      runSuite};
}

}  // namespace tsdf
