#include "datasets/recordings/recording.h"
#include "fuzz.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  // SQLite, LZ4 and bzip2 are in a module, and have fuzzers of their own.
  try {
    const Recording recording("input", {asFile(input)});
    (void)recording.tf.outline();
    for (const auto& [name, topic] : recording.topics) {
      PoseChain chain(1);
      if (chain.prepend(recording.tf, recording.tf.lineOf(topic.frameName()).back(),
                        topic.frameName()))
        (void)chain.sampled();
      Image image;
      Cloud cloud;
      if (topic.frames.empty()) continue;
      const Path frame = recording.pathOf(topic, 0);
      if (!topic.isImage()) mayRefuse([&] { recording.read(frame, cloud); });
      for (const ImageRole role : {ImageRole::kDepth, ImageRole::kColor}) {
        if (topic.isImage()) mayRefuse([&] { recording.read(frame, role, image); });
      }
    }
  } catch (const Error&) {
    return;
  }
}

}  // namespace tsdf
