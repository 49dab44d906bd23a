#pragma once

#include <mutex>
#include <shared_mutex>

#include "analysis/field.h"
#include "base/observer.h"
#include "tsdf/volume.h"
#include "volume/map/map.h"

namespace tsdf {

/// Runs the body of a public call, and turns a lack of memory or a file system's error into ours.
///
/// While it waits for its own parallel work, the thread takes on none of the caller's oneTBB tasks:
/// one of those might call the same volume, and wait for a lock that this thread holds. Nor is
/// that work cancelled with the caller's tasks, which would make its loops skip items in silence.
void runForCaller(const std::function<void()>& body);

/// Throws InputError for a budget that is too small, or a scratch folder that cannot be written.
MapOptions mapOptionsOf(BackendKind backend, const VolumeBudget& budget);

struct ModelFrames;
/// As Volume::model(), with frames of any kind.
Model modelOf(Map& map, const ModelOptions& options, const ModelFrames& frames,
              const Observer& observer = {});

/// As Volume::add(), with its warnings.
void addVolume(Volume& total, const Volume& other, const Observer& observer);

Grid gridOf(const DenseGrid& dense);

/// The map's blocks, which may be read while another GPU is current.
Field fieldOf(Map& map);

/// Throws InputError, starting with `name`, unless the arrays fit together.
Mesh meshOf(const TriangleMesh& mesh, const std::string& name);

/// What is inside a Volume: a map, and the locks that let many threads share it.
class VolumeState {
 public:
  using Call = std::function<void(Map&)>;

  explicit VolumeState(std::unique_ptr<Map> map);
  /// Gives a finished map its public face.
  static Volume wrap(std::unique_ptr<Map> map) {
    return Volume(std::make_unique<VolumeState>(std::move(map)));
  }
  /// Throws InputError for a volume that was moved from.
  static VolumeState& of(const Volume& volume);

  /// Runs the call alone.
  void change(const Call& call);
  /// Runs the call while nothing changes, and with the back end to itself.
  void read(const Call& call);
  /// Runs the call while nothing changes, beside other readers. Map says what it may ask.
  void peek(const Call& call);

  /// Runs the call on two volumes, which may be one: as `method` on the first, and as read() on the
  /// second. They are locked in a fixed order, so that no two such calls wait for each other.
  static void withBoth(const Volume& first, void (VolumeState::*method)(const Call&),
                       const Volume& second, const std::function<void(Map&, Map&)>& call);

  [[nodiscard]] BackendKind backendKind() const { return map_->backendKind(); }

 private:
  void runOnBackend(const Call& call);

  std::unique_ptr<Map> map_;
  /// A change holds this while it waits, or a steady flow of readers would keep it out for ever.
  std::mutex entrance_;
  std::shared_mutex content_;
  std::mutex backend_;
};

/// Returns what `ask` does, when it is run by that method of VolumeState.
template <auto kRun, typename Ask>
auto answer(const Volume& volume, const Ask& ask) {
  std::invoke_result_t<Ask, Map&> result{};
  (VolumeState::of(volume).*kRun)([&](Map& map) { result = ask(map); });
  return result;
}

}  // namespace tsdf
