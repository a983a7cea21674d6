// Usage: node opcua_player.js FILE PORT TAGS FOLDER
// FILE holds rows of big-endian float32 values. Reading the first tag moves on to the next row.
const ua = require("../../tests/peers/node_modules/node-opcua");
const [file, port, tags, folder] = process.argv.slice(2);
const rows = require("node:fs").readFileSync(file);
const certificates = (name) => new ua.OPCUACertificateManager({ rootFolder: `${folder}/${name}` });

(async () => {
  const server = new ua.OPCUAServer({
    port: Number(port),
    host: "127.0.0.1",
    hostname: "127.0.0.1",
    serverCertificateManager: certificates("pki"),
    userCertificateManager: certificates("users"),
  });
  await server.initialize();
  const space = server.engine.addressSpace;
  let row = -1;
  for (let tag = 0; tag < tags; tag++) {
    const get = () => {
      const value = rows.readFloatBE(4 * (Math.max(row, 0) * tags + tag));
      return new ua.Variant({ dataType: "Float", value });
    };
    space.getOwnNamespace().addVariable({
      organizedBy: space.rootFolder.objects,
      browseName: `t${tag}`,
      nodeId: `s=t${tag}`,
      dataType: "Float",
      minimumSamplingInterval: 100,
      value: { get },
    });
  }
  // Counted by request, as one read may call a getter twice.
  server.on("request", ({ nodesToRead: [first] = [] }) => {
    row += first?.nodeId.value === "t0" && first.attributeId === ua.AttributeIds.Value;
  });
  await server.start();
  console.log("ready");
})();
