// A control's OPC UA server, made with node-opcua. Usage: node opcua_server.js MAKE PORT FOLDER
// MAKE is "umati", on the official MachineTool node set, or "sinumerik".
// Each line of input is JSON: {"set": {NAME: VALUE}} or {"bad": NAME}.
const ua = require("node-opcua");
const { nodesets } = require("node-opcua-nodesets");
const [make, port, folder] = process.argv.slice(2);
const { DataType } = ua;
const variables = {};

function variable(namespace, name, nodeId, dataType) {
  variables[name] = [namespace.addVariable({ browseName: name, nodeId, dataType }), dataType];
}

function sinumerik(space) {
  const siemens = space.registerNamespace("SinumerikVarProvider");
  const add = (name, path, type) => variable(siemens, name, `s=${path}`, type);
  add("tool", "/Channel/State/actToolIdent", DataType.String);
  add("internal", "/Channel/State/actTNumber", DataType.UInt16);
  add("edge", "/Channel/State/actDNumber", DataType.UInt16);
  add("status", "/Channel/State/chanStatus", DataType.UInt16);
  add("parts", "/Channel/State/actParts", DataType.Double);
  add("feed", "/Channel/State/actFeedRateIpo", DataType.Double);
  add("feedUnit", "/Channel/State/feedRateIpoUnit", DataType.UInt16);
  add("speed", "/Channel/Spindle/actSpeed", DataType.Double);
  add("load", "/Channel/Spindle/driveLoad", DataType.Double);
  [["4", 1], ["5", 1], ["5", 2]].forEach(([name, duplo], row) => {
    const fixed = (path, type, value) => {
      add(path, `/Tool/${path}`, type);
      set(path, value);
    };
    const internal = 11 + row;
    fixed(`Catalogue/toolNo[u1,${row + 1}]`, DataType.UInt16, internal);
    fixed(`Catalogue/toolIdent[u1,${row + 1}]`, DataType.String, name);
    fixed(`Catalogue/duploNo[u1,${row + 1}]`, DataType.UInt16, duplo);
    fixed(`Data/toolMon[u1,${internal}]`, DataType.UInt16, row ? 1 : 2);
    fixed(`Supervision/data[u1,c${internal},${row ? 5 : 6}]`, DataType.Double, row ? 20 : 60);
    if (row) fixed(`Supervision/data[u1,c${internal},2]`, DataType.Double, 15);
    else add("left", `/Tool/Supervision/data[u1,c${internal},4]`, DataType.Double);
  });
}

function umati(space) {
  const standard = space.getNamespace("http://opcfoundation.org/UA/MachineTool/");
  const own = space.getOwnNamespace();
  const machine = standard.findObjectType("MachineToolType").instantiate({
    browseName: "Lathe",
    organizedBy: space.rootFolder.objects.getFolderElementByName("Machines"),
    optionals: ["Equipment.Tools", "Production.Statistics.PartsProducedInLifetime"],
  });
  const tool = standard.findObjectType("ToolType").instantiate({
    browseName: "Tool4",
    componentOf: machine.equipment.tools,
    optionals: ["ToolLife"],
  });
  const life = standard.findVariableType("ToolLifeType").instantiate({
    browseName: "Parts",
    componentOf: tool.toolLife,
    dataType: "Double",
    optionals: ["LimitValue"],
  });
  const indications = standard.findDataType("ToolLifeIndication")._getEnumerationInfo().nameIndex;
  const fix = (node, dataType, value) => node.setValueFromSource({ dataType, value });
  fix(tool.controlIdentifier1, DataType.UInt32, 4);
  fix(life.indication, DataType.Int32, indications.NumberOfParts.value);
  fix(life.isCountingUp, DataType.Boolean, true);
  fix(life.limitValue, DataType.Double, 60);
  variables.used = [life, DataType.Double];
  variables.state = [machine.production.activeProgram.state.currentState, DataType.LocalizedText];
  variables.parts = [machine.production.statistics.partsProducedInLifetime, DataType.UInt32];
  variable(own, "tool", "s=ToolInUse", DataType.Int32);
}

function set(name, value, status = ua.StatusCodes.Good) {
  const [node, dataType] = variables[name];
  node.setValueFromSource({ dataType, value }, status);
}

async function main() {
  const { standard, di, ia, machinery, isa95JobControl, machineryJobs, machineTool } = nodesets;
  const sets = [standard, di, ia, machinery, isa95JobControl, machineryJobs, machineTool];
  const certificates = (name) =>
    new ua.OPCUACertificateManager({
      rootFolder: `${folder}/${name}`,
      automaticallyAcceptUnknownCertificate: true,
    });
  const server = new ua.OPCUAServer({
    port: Number(port),
    host: "127.0.0.1",
    hostname: "127.0.0.1",
    nodeset_filename: make === "umati" ? sets : [standard],
    serverInfo: { applicationUri: "urn:test:server" },
    certificateFile: `${folder}/server.pem`,
    privateKeyFile: `${folder}/server.key`,
    serverCertificateManager: certificates("pki"),
    userCertificateManager: certificates("users"),
    securityModes: [ua.MessageSecurityMode.SignAndEncrypt],
    securityPolicies: [ua.SecurityPolicy.Basic256Sha256],
    allowAnonymous: false,
    userManager: { isValidUser: (name, word) => name === "ana" && word === process.env.PASSWORD },
  });
  await server.initialize();
  ({ umati, sinumerik })[make](server.engine.addressSpace);
  let started = false;
  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    const order = JSON.parse(line);
    for (const [name, value] of Object.entries(order.set ?? {})) set(name, value);
    if (order.bad) {
      const last = variables[order.bad][0].readValue().value.value;
      set(order.bad, last, ua.StatusCodes.UncertainLastUsableValue);
    }
    if (!started) started = (await server.start(), true);
    console.log("done");
  }
  process.exit(0);
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
