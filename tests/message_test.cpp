#include "base/message.h"

#include "support/testing.h"

namespace tsdf {
namespace {

TEST(Messages, AreWordedByEachFrontEnd) {
  const InputError error(
      Message("Lower {max-depth}, or try ", Setting{"voxel", "0.02"}, " or {backend cpu}."));
  EXPECT_EQ(error.message().text(asFlag),
            "Lower --max-depth, or try --voxel 0.02 or --backend cpu.");
  EXPECT_STREQ(error.what(),
               "Lower range.max_m, or try voxel_size_m of 0.02 or the CPU (BackendKind::kCpu).");
}

TEST(Messages, KeepUsersTextAsText) {
  const std::string name = "{voxel} --voxel {";
  EXPECT_EQ(Message(Path(name), ": ", name).text(asFlag), concat(name, ": ", name));
  EXPECT_EQ(InputError(name).message().text(asFlag), name);
}

}  // namespace
}  // namespace tsdf
