export const { env, platform, arch, pid, argv, stdout, stderr, cwd, nextTick, exit } = process
export default process
