#include <algorithm>
#include <set>

#include "analysis/comparison_pictures.h"
#include "api/volume_state.h"
#include "base/stopping.h"
#include "io/geometry/grid_file.h"
#include "io/image/jpeg_encoder.h"
#include "pipeline/call.h"
#include "pipeline/calls/shared_steps.h"
#include "pipeline/reporting.h"
#include "pipeline/suites/difference_file.h"
#include "pipeline/suites/digest_file.h"
#include "pipeline/suites/suite_file.h"
#include "pipeline/suites/suite_page.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

constexpr int kPagePictureWidth = 640;

/// Fuses one case of a suite, and holds it against its reference or accepts it.
class CaseRun {
 public:
  CaseRun(const SuiteCase& item, const Path& suite, const SuiteOptions& options,
          const OutputCheck& reports, const Call& call)
      : item_(item),
        suite_(suite),
        options_(options),
        reports_(reports),
        call_(call.memory, listenerFor(call)) {}

  /// An error ends only this case.
  RunStatus run(CaseReport& result, Json& json) {
    const Stopwatch watch;
    RunStatus status = RunStatus::kDone;
    try {
      runForCaller([&] { status = fuseAndJudge(); });
    } catch (const Interrupted&) {
      status = endWith(InputError("interrupted"), RunStatus::kInterrupted);
    } catch (const InputError& error) {
      status = endWith(error, RunStatus::kBadInput);
    } catch (const ResourceError& error) {
      status = endWith(error, RunStatus::kOutOfResources);
    }
    result_.test.seconds = watch.seconds();
    for (const std::string& warning : call_.warnings())
      result_.test.details += concat("warning: ", warning, "\n");
    result_.test.details += figures_.text();
    if (status != RunStatus::kDone)
      result_.test.failure = withCauses(result_.summary, result_.causes);
    figures_.set("name", item_.name);
    figures_.set("outcome", lowerCase(result_.outcome));
    figures_.set("summary", result_.summary);
    figures_.set("causes", result_.causes);
    figures_.set("passed", status == RunStatus::kDone);
    figures_.set("seconds", result_.test.seconds);
    json = figures_.json();
    result = std::move(result_);
    return status;
  }

 private:
  RunStatus endWith(const Error& error, RunStatus status) {
    result_.test.is_error = true;
    conclude("ERROR", error.message().text(call_.wording));
    return status;
  }

  void conclude(const char* outcome, std::string summary) {
    result_.outcome = outcome;
    result_.summary = std::move(summary);
  }

  RunStatus fuseAndJudge() {
    const bool is_missing = !item_.digest && !std::filesystem::exists(item_.reference);
    if (is_missing && !options_.accept) {
      conclude("FAILED",
               concat("there is no reference ", item_.reference, ". Make it with --accept"));
      return RunStatus::kDifferent;
    }
    if (options_.accept) checkReference();
    fuse();
    if (options_.accept) {
      accept(is_missing);
      return RunStatus::kDone;
    }
    const bool passed = item_.isByDigest() ? judgeByDigest() : judgeByField();
    return passed ? RunStatus::kDone : RunStatus::kDifferent;
  }

  /// A case's warnings go into its own details.
  static RunObserver listenerFor(const Call& call) {
    RunObserver observer = call.caller();
    observer.warn = nullptr;
    return observer;
  }

  void fuse() {
    FusionOptions options = resolveFusion(item_.datasets, item_.options);
    options.memory = call_.memory;
    options.backend = options_.backend;
    options.scratch = scratchFor(options_, std::filesystem::temp_directory_path() / "");
    FusionPlan plan = openRun(options, reports_, call_.observer);
    map_ = fuseWhole(plan, options, call_.observer, call_.report);
    // Under a budget, comparing needs the memory that the blocks are in.
    if (options_.memory_bytes > 0) map_->flush();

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
    addPicture("result", [&] { return pictureOf(field(), kPagePictureWidth, call_.memory); });
    return false;
  }

  bool judgeByField() {
    const auto as_key = [](const Setting& setting) { return "the limit " + setting.name; };
    // The result is taken to be as large as its reference.
    const MemoryBudget memory = call_.memory.followedBy(
        mostBytesToCompare(std::array{item_.reference, item_.reference}, {}));
    const Verdict verdict =
        judge(openField(item_.reference, memory), field(), item_.limits, memory, as_key, sides());
    figures_.line("sides", concat("A is the reference ", item_.reference, ", and B the result"));
    reportVerdict(verdict, figures_);
    conclude(verdict.result.passed ? "ok" : "FAILED", verdictText(verdict.result));
    result_.causes = verdict.result.causes;
    if (verdict.result.passed) return true;
    std::optional<ComparisonPictures> pictures;
    addPicture("reference",
               [&] { return pictures.emplace(verdict, kPagePictureWidth, call_.memory).ofA(); });
    if (!pictures) return false;
    addPicture("result", [&] { return pictures->ofB(); });
    addPicture("difference: " + differenceLegend(verdict),
               [&] { return pictures->ofDifference(); });
    return false;
  }

  static SideNames sides() { return {"the reference", "the result"}; }

  /// A picture that cannot be made does not hide the verdict.
  void addPicture(const std::string& caption, const std::function<std::optional<Image>()>& draw) {
    if (options_.report.empty()) return;
    try {
      if (const std::optional<Image> picture = draw())
        result_.pictures.push_back({caption, encodeJpeg(*picture)});
    } catch (const Error& error) {
      figures_.line("no picture", error.message().text(call_.wording));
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
  const Path& suite_;
  const SuiteOptions& options_;
  const OutputCheck& reports_;
  Call call_;
  std::unique_ptr<Map> map_;
  Report figures_;
  CaseReport result_{{item_.name}};
};

/// The cases of those names, or else all.
std::vector<SuiteCase> chosenCases(std::vector<SuiteCase> cases,
                                   const std::vector<std::string>& names, const Path& file) {
  std::vector<std::string> known(cases.size());
  std::ranges::transform(cases, known.begin(), &SuiteCase::name);
  for (const std::string& name : names) {
    if (std::ranges::find(known, name) == known.end())
      throw InputError(
          concat(file, ": there is no case '", name, "'. Use one of: ", join(known, ", "), "."));
  }
  const std::set wanted(names.begin(), names.end());
  std::erase_if(
      cases, [&](const SuiteCase& item) { return !wanted.empty() && !wanted.contains(item.name); });
  return cases;
}

Summary listOf(const std::vector<SuiteCase>& cases) {
  std::vector<std::string> names(cases.size());
  std::ranges::transform(cases, names.begin(), &SuiteCase::name);
  return {RunStatus::kDone, join(names, "\n") + "\n", jsonText({{"names", names}}), {}};
}

std::string lineOf(const CaseReport& result, size_t name_width) {
  const std::string& name = result.test.name;
  return concat(result.outcome, std::string(10 - result.outcome.size(), ' '), name,
                std::string(name_width + 2 - name.size(), ' '), fixedText(result.test.seconds, 2),
                " s  ", withCauses(result.summary, result.causes));
}

Summary runCases(const Path& file, const std::vector<std::string>& names,
                 const SuiteOptions& options, Call& call) {
  const std::vector<SuiteCase> all = readSuite(file);
  const std::vector<SuiteCase> suite = chosenCases(all, names, file);
  if (options.list) return listOf(suite);

  const OutputCheck reports(std::array{junitOutput(options.junit), suitePageOutput(options.report)},
                            inputsOf(options, {file}));
  for (const SuiteCase& item : all) reports.protect(item.reference);
  size_t name_width = 0;
  for (const SuiteCase& item : suite) name_width = std::max(name_width, item.name.size());

  RunStatus status = RunStatus::kDone;
  std::vector<CaseReport> results;
  std::vector<TestCase> tests;
  Json cases = Json::array();
  for (size_t i = 0; i < suite.size() && status != RunStatus::kInterrupted; ++i) {
    CaseReport& result = results.emplace_back();
    status = std::max(
        status, CaseRun(suite[i], file, options, reports, call).run(result, cases.emplace_back()));
    tests.push_back(result.test);
    if (call.caller().result_line) call.caller().result_line(lineOf(result, name_width));
  }

  // The cases that were run are reported even after a signal.
  const StopScope to_the_end;
  reports.protectWhatWasRead();
  if (!options.junit.empty())
    writeFile(options.junit, junitReport(concat("tsdf_fuse.", file.stem()), tests));
  if (!options.report.empty())
    writeFile(options.report, suitePage(toText(file.filename()), results));

  const auto passed =
      std::ranges::count_if(tests, [](const TestCase& test) { return test.failure.empty(); });
  call.report.line("result", concat(passed, " of ", countText(suite.size(), "case"), " passed"));
  if (!options.report.empty()) call.report.line("report", toText(options.report));
  call.report.set("cases", std::move(cases));
  call.report.set("passed", status == RunStatus::kDone);
  return call.summary(status);
}

}  // namespace

SuiteResult runSuite(const Path& suite, const std::vector<std::string>& names, SuiteOptions options,
                     const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    return SuiteResult{runCases(suite, names, options, call), {}};
  });
}

}  // namespace tsdf
