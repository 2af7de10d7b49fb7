/* Stands in for protobuf: a few of its C++ entry points, under their mangled names. */
void generated_pool(void) __asm__("_ZN6google8protobuf14DescriptorPool14generated_poolEv");
void add_file(void) __asm__("_ZN6google8protobuf14DescriptorPool24InternalAddGeneratedFileEPKvi");
void verify_version(void) __asm__("_ZN6google8protobuf8internal13VerifyVersionEiiPKc");
void shut_down(void) __asm__("_ZN6google8protobuf23ShutdownProtobufLibraryEv");

void generated_pool(void) {}
void add_file(void) { generated_pool(); }
void verify_version(void) {}
void shut_down(void) {}
