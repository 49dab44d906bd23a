#include "pipeline/suites/case_run.h"

#include "api/volume_state.h"
#include "pipeline/calls/shared_steps.h"
#include "pipeline/map_output.h"
#include "pipeline/suites/case_products.h"
#include "pipeline/suites/reference.h"

namespace tsdf {
namespace {

/// Holds a case's model and map, which are written only to be measured.
class ProductFolder {
 public:
  explicit ProductFolder(const Path& parent) : path_(temporaryPathIn(parent)) {
    if (std::error_code error; !std::filesystem::create_directory(path_, error))
      throwWriteError(parent, error.value());
  }
  ProductFolder(const ProductFolder&) = delete;
  ProductFolder& operator=(const ProductFolder&) = delete;
  ~ProductFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const Path& path() const { return path_; }

  /// The folder will be gone when a text is read, so its files go by their bare names.
  [[nodiscard]] std::string withoutPath(std::string text) const {
    const std::string start = toText(path_ / "");
    for (size_t at = text.find(start); at != std::string::npos; at = text.find(start, at))
      text.erase(at, start.size());
    return text;
  }

 private:
  Path path_;
};

/// A hash of which frames the plan reads, and in what range. A double holds it exactly.
double choiceOf(const FusionPlan& plan) {
  std::string text;
  for (const FrameJob& job : plan.jobs) {
    text += concat(job.dataset->path.filename(), " ", frameIndexOf(job), " ", job.range.min_m, " ",
                   job.range.max_m, "\n");
  }
  return static_cast<double>(hashBytes(text.data(), text.size()).low >> 16);
}

/// The suite passes a case's warnings on, with the case's name.
RunObserver withoutWarnings(RunObserver observer) {
  observer.warn = nullptr;
  return observer;
}

class CaseRun {
 public:
  CaseRun(const SuiteCase& item, const Path& suite, const SuiteOptions& options,
          const OutputCheck& reports, const Call& suite_call)
      : item_(item),
        suite_(suite),
        options_(options),
        reports_(reports),
        call_(suite_call.memory, withoutWarnings(suite_call.caller())),
        reference_(item, call_, report_, !options.report.empty()) {
    call_.wording = caseWordingOf(suite_call.caller().naming);
  }

  CaseReport run() && {
    const Stopwatch watch;
    try {
      runForCaller([&] { fuseAndJudge(); });
    } catch (const Interrupted&) {
      endWith(InputError("interrupted"), RunStatus::kInterrupted);
    } catch (const InputError& error) {
      endWith(error, RunStatus::kBadInput);
    } catch (const ResourceError& error) {
      endWith(error, RunStatus::kOutOfResources);
    }
    report_.seconds = watch.seconds();
    report_.run_text = tidied(call_.report.text());
    for (const std::string& warning : call_.warnings()) report_.warnings.push_back(tidied(warning));
    return std::move(report_);
  }

 private:
  void fuseAndJudge() {
    if (item_.hasReference() && options_.accept) reference_.requireRenewable();
    if (item_.hasReference() && !options_.accept && !reference_.exists()) {
      return report_.fail(
          Message("there is no reference ", item_.reference, ". Make it with {accept}")
              .text(call_.wording));
    }
    // A wrong path should not wait for a long run to show.
    if (!item_.truth.empty()) (void)InputFile(item_.truth);
    const std::shared_ptr<const FusionPlan> against = openOtherFrames();
    fuse();
    if (against) plan_.held_out = against;
    measure();
    checkExpectations();
    if (item_.hasReference()) options_.accept ? accept() : judge();
    if (!report_.passed() && report_.pictures.empty()) reference_.drawResult(*map_);
  }

  /// The frames of `against` have their own poses and cameras, and only the case's range and
  /// colour.
  std::shared_ptr<const FusionPlan> openOtherFrames() {
    if (item_.against.empty()) return nullptr;
    InputOptions reading;
    reading.min_depth_m = item_.options.min_depth_m;
    reading.max_depth_m = item_.options.max_depth_m;
    reading.no_color = item_.options.no_color;
    FusionOptions options = resolveReading({item_.against}, reading, {});
    options.memory = call_.memory;
    options.scratch = scratch();
    return std::make_shared<FusionPlan>(openRun(options, reports_, call_.observer));
  }

  [[nodiscard]] Path scratch() const {
    return scratchFor(options_, std::filesystem::temp_directory_path() / "");
  }

  void fuse() {
    FusionOptions options = resolveFusion(item_.datasets, item_.options);
    options.memory = call_.memory;
    options.backend = options_.backend;
    options.scratch = scratch();
    if (item_.wants_map) suitToMaps(options);
    plan_ = openRun(options, reports_, call_.observer);
    call_.report.endStage("open");
    map_ = fuseWhole(plan_, options, call_.observer, call_.report);
    // Under a budget, comparing needs the memory that the blocks are in.
    if (options_.memory_bytes > 0) map_->flush();
    reportContent(map_->summary(), call_.report);
    call_.report.endStage("fuse");
    for (const char* key : {"backend", "digest", "color_digest"})
      report_.comparison.set(key, call_.report.json().at(key));
  }

  const Path& productFolder() { return (folder_ ? *folder_ : folder_.emplace(scratch())).path(); }

  void measure() {
    if (item_.hasProducts() || plan_.held_out)
      measureProducts(item_, plan_, *map_, productFolder(), call_);
    reportMemory(*map_, call_.report);
    call_.report.addTimes();
    call_.report.set("warnings", call_.warnings().size());
    report_.figures = figuresOf(call_.report.json());
  }

  [[nodiscard]] KeptFigures keptFigures() const {
    KeptFigures kept = figuresToKeep(report_.figures);
    if (plan_.held_out) kept[kHeldOutChoice] = choiceOf(*plan_.held_out);
    return kept;
  }

  void checkExpectations() {
    applyBounds(item_.expected, report_.figures);
    std::vector<std::string> values;
    for (const Figure& figure : report_.figures) {
      if (figure.isExpected())
        values.push_back(concat(figure.name, " ", figure.textOf(figure.value)));
      if (figure.passed) continue;
      report_.fail(figure.failure());
      report_.advice.push_back(concat("To allow this value of ", figure.name,
                                      ", change its bound under `expect` (", figure.place, ")."));
    }
    if (report_.passed()) report_.findings = values;
  }

  void judge() {
    const std::vector<std::string> advice_on_bounds = report_.advice;
    const bool is_equal = reference_.judge(*map_);
    // Neither accepting nor a limit would help a result that is out of bounds.
    if (!advice_on_bounds.empty()) report_.advice = advice_on_bounds;
    KeptFigures before = reference_.figures();
    if (before.empty() && !is_equal) before = measureReference();
    report_.trend = compareFigures(before, keptFigures(), report_.figures);
  }

  void accept() {
    try {
      report_.trend = compareFigures(reference_.figures(), keptFigures(), report_.figures);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
      // A reference that is missing or damaged has no figures, and is about to be replaced.
    }
    if (report_.passed()) return reference_.accept(*map_, keptFigures(), suite_);
    report_.advice.emplace_back(
        "A result that misses its bounds is not accepted, so the reference stays as it is.");
  }

  /// A volume that was stored without figures can still be meshed and scored. That would be unfair
  /// if it might hold the frames that are now held out, and a texture needs the poses that it had.
  KeptFigures measureReference() {
    const bool holds_out = plan_.held_out && item_.against.empty();
    if (!reference_.isVolume() || holds_out || item_.options.model.texture) return {};
    Call quiet(call_.memory, withoutWarnings(call_.caller()));
    try {
      quiet.withMap(item_.reference, [&](Map& stored) {
        quiet.report.set("frames_fused", stored.header().frameCount());
        reportContent(stored.summary(), quiet.report);
        if (item_.hasProducts()) measureProducts(item_, plan_, stored, productFolder(), quiet);
      });
    } catch (const Error& error) {
      call_.warn(Message(item_.reference,
                         " has no figures, and could not be measured: ", error.message()));
    }
    return figuresToKeep(figuresOf(quiet.report.json()));
  }

  void endWith(const Error& error, RunStatus status) {
    report_.status = status;
    report_.findings = {tidied(error.message().text(call_.wording))};
    report_.advice.clear();
  }

  [[nodiscard]] std::string tidied(const std::string& text) const {
    return folder_ ? folder_->withoutPath(text) : text;
  }

  const SuiteCase& item_;
  const Path& suite_;
  const SuiteOptions& options_;
  const OutputCheck& reports_;
  Call call_;
  CaseReport report_{item_.name};
  Reference reference_;
  FusionPlan plan_;
  std::unique_ptr<Map> map_;
  std::optional<ProductFolder> folder_;
};

}  // namespace

CaseReport runCase(const SuiteCase& item, const Path& suite, const SuiteOptions& options,
                   const OutputCheck& reports, const Call& suite_call) {
  return CaseRun(item, suite, options, reports, suite_call).run();
}

}  // namespace tsdf
