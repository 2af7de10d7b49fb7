/* Registers its messages with protobuf, as generated code does. */
void add_file(void) __asm__("_ZN6google8protobuf14DescriptorPool24InternalAddGeneratedFileEPKvi");

void register_messages(void) __attribute__((visibility("hidden")));
void register_messages(void) { add_file(); }
